//! `spikeglow info`

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::common::progress;
use crate::io::{FrameState, OpenOptions, Recording, Samples, ThermalVideo};
use crate::{Cfa, Levels};

/// Show a recording's layout, length, colour pattern and firing rate, and how each is known; or a thermal video's
/// form, size, length and values
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow info car.dat
  spikeglow info spikes.npy --packed time --json
  spikeglow info thermal_frames/")]
pub struct Args {
    /// The recording: a file, a folder of numbered .dat files, or - for standard input. Or a thermal video
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let OpenOptions { size, cfa, orient, packed, key } = &self.open;
        let has_spike_options = size.is_some() || cfa.is_some() || orient.is_some() || packed.is_some();
        if !has_spike_options && ThermalVideo::is_plainly_at(&self.input, key.as_deref()) {
            self.thermal()
        } else {
            self.spikes()
        }
    }

    fn thermal(&self) -> Result<()> {
        let mut video = ThermalVideo::open(&self.input, self.open.key.as_deref())?;
        let (mut samples, mut range) = (Samples::default(), None::<[f32; 2]>);
        let [mut frames, mut frozen, mut missing, mut corrupt] = [0; 4];
        let bar = progress(video.length(), "frames");
        loop {
            match video.read(frames, &mut samples)? {
                FrameState::Good => {
                    let [low, high] = samples.range();
                    range = Some(range.map_or([low, high], |range| [range[0].min(low), range[1].max(high)]));
                }
                FrameState::Frozen => frozen += 1,
                FrameState::Missing => missing += 1,
                FrameState::Corrupt => corrupt += 1,
                FrameState::End => break,
            }
            frames += 1;
            bar.inc(1);
        }
        drop(bar);
        let info = json!({
            "kind": "thermal",
            "form": video.form(),
            "width": video.size().width(),
            "height": video.size().height(),
            "frames": frames,
            "frozen": frozen,
            "missing": missing,
            "corrupt": corrupt,
            "lowest": range.map(|range| range[0]),
            "highest": range.map(|range| range[1]),
        });
        let lines = [
            ("form", format!("thermal, {}", video.form())),
            ("size", video.size().to_string()),
            ("frames", format!("{frames}: {frozen} frozen, {missing} missing, {corrupt} corrupt")),
            ("values", range.map_or("none, as no frame is good".into(), |[low, high]| format!("{low} to {high}"))),
        ];
        self.print(&info, lines)
    }

    fn print(&self, info: &Value, lines: impl IntoIterator<Item = (&'static str, String)>) -> Result<()> {
        if self.json {
            return Ok(writeln!(stdout(), "{info:#}")?);
        }
        Ok(lines.into_iter().try_for_each(|(name, value)| writeln!(stdout(), "{name:12} {value}"))?)
    }

    fn spikes(&self) -> Result<()> {
        let mut recording = Recording::open(&self.input, &self.open)?;
        let (levels, frames) = (Levels::measure(&mut recording, Cfa::None)?, recording.count_frames()?);
        let (layout, found) = (recording.layout(), recording.findings());
        let info = json!({
            "form": found.form,
            "width": layout.size.width(),
            "height": layout.size.height(),
            "row_bits": layout.row_bits,
            "frames": frames,
            "orientation": layout.orientation,
            "cfa": recording.cfa().map_or(json!("unknown"), |cfa| json!(cfa)),
            "firing_rate": levels.means[0],
            "gain": levels.gain(),
            "light": found.light,
            "damage": recording.damage(),
            "known_from": { "size": found.size, "orientation": found.orientation, "cfa": found.cfa },
        });
        let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let how = |key: &str| match &*word(&info["known_from"][key]) {
            "assumed" => "assumed, as spikes can't show which way is up; change it with --orient".into(),
            source => format!("from the {source}"),
        };
        let colour = recording.cfa().map_or("a mosaic, whose pattern --cfa must name".into(), |_| word(&info["cfa"]));
        let lines = [
            ("form", found.form.clone()),
            ("size", format!("{} ({})", layout.size, how("size"))),
            ("frames", format!("{frames}, or {} ms at 20 kHz", frames as f64 / 20.0)),
            ("orientation", format!("{} ({})", word(&info["orientation"]), how("orientation"))),
            ("colour", format!("{colour} ({})", how("cfa"))),
            (
                "firing rate",
                format!(
                    "{:.4} spikes a frame in a sample, for an automatic gain of {:.2}",
                    levels.means[0],
                    levels.gain()
                ),
            ),
        ];
        self.print(&info, lines.into_iter().chain(recording.damage().map(|damage| ("damage", damage))))
    }
}
