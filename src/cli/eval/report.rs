//! The scores, as a table or as JSON.

use std::fmt;

use clap::ValueEnum;
use serde::Serialize;

use super::Protocol;
use crate::Method;

/// A method's mean over some images.
#[derive(Clone, Copy, Serialize)]
pub struct Score {
    pub method: Method,
    pub psnr: f64,
    pub ssim: f64,
}

impl Score {
    /// Of at least one.
    pub fn mean(scores: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> f64| scores.iter().map(of).sum::<f64>() / scores.len() as f64;
        Self { method: scores[0].method, psnr: mean(|score| score.psnr), ssim: mean(|score| score.ssim) }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {:6.2} {:6.4}", self.psnr, self.ssim)
    }
}

#[derive(Serialize)]
pub struct ClipScore {
    pub clip: String,
    pub light: f32,
    pub images: usize,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Serialize)]
pub struct Report {
    protocol: Protocol,
    window: u32,
    /// Each clip's methods, in the order of `means`.
    clips: Vec<ClipScore>,
    means: Vec<Score>,
}

impl Report {
    /// From a row of the same methods for each clip.
    pub fn new(protocol: Protocol, window: u32, rows: Vec<Vec<ClipScore>>) -> Self {
        let column = |method: usize| Score::mean(&rows.iter().map(|row| row[method].score).collect::<Vec<_>>());
        let means = (0..rows[0].len()).map(column).collect();
        Self { protocol, window, clips: rows.into_iter().flatten().collect(), means }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let help = self.protocol.to_possible_value().and_then(|value| value.get_help().cloned());
        let width = self.clips.iter().map(|row| row.clip.chars().count()).fold(4, usize::max);
        write!(f, "PSNR in dB, and SSIM. {}.\n{:width$}  light", help.unwrap_or_default(), "clip")?;
        self.means.iter().try_for_each(|mean| write!(f, "{:>15}", mean.method))?;
        for row in self.clips.chunks(self.means.len()) {
            write!(f, "\n{:width$}  {:5}", row[0].clip.replace(char::is_control, "?"), row[0].light)?;
            row.iter().try_for_each(|cell| cell.score.fmt(f))?;
        }
        write!(f, "\n{:width$}       ", "mean")?;
        self.means.iter().try_for_each(|mean| mean.fmt(f))
    }
}
