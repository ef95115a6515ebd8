//! `spikeglow eval`

mod report;

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use image::DynamicImage;
use report::{ClipScore, Report, Score};
use serde::Serialize;

use crate::cli::common::{Compute, Tuning, progress, refuse_overwriting, warn_of_damage};
use crate::io::{Draft, Evidence, LabelledClip, OpenOptions, Recording, extension, labelled_clips, read_picture};
use crate::metrics::{luma, normalised, psnr, ssim};
use crate::{Cfa, Engine, Frames, Method, Reconstructor, Settings, Size};

/// Spikes a frame at white in the field's simulated sets.
const FIELD_LIGHT: f32 = 0.6;

/// Score methods by PSNR and SSIM over a folder of clips with true images
#[derive(clap::Args)]
#[command(after_help = "\
The folder has the field's layout, {test}/{spike or input, gt}/NAME_key_idN.{dat,png}, or clips from simulate spikes.

Examples:
  spikeglow eval REDS/ --protocol spike-zoo
  spikeglow eval clips/ --method tfi,fusion -o scores.json")]
pub struct Args {
    /// The data set
    folder: PathBuf,
    /// Methods to score, with commas between [default: all]
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// How images are scored
    #[arg(long, default_value = "plain")]
    protocol: Protocol,
    /// Spikes a frame at white [default: the sidecar's, or 0.6]
    #[arg(long)]
    light: Option<f32>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Also save the JSON
    #[arg(short, long, value_name = "NAME.json")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Protocol {
    /// Rates over the light level, clipped to [0, 1], against each true image at its own frame
    Plain,
    /// As Spike-Zoo 0.2.3: rates over 0.6, clipped, with SSIM on values moved to [-1, 1]; grey clips only
    SpikeZoo,
}

impl Protocol {
    /// A true image's samples.
    fn truth(self, picture: DynamicImage, cfa: Cfa) -> Vec<f32> {
        let colours = picture.into_rgb32f();
        if cfa != Cfa::None {
            return colours.into_raw();
        }
        // Spike-Zoo makes its grey in 8 bits.
        let rounded = |grey: f32| if self == Self::SpikeZoo { (255.0 * grey).round() / 255.0 } else { grey };
        colours.pixels().map(|pixel| rounded(luma(pixel.0))).collect()
    }

    fn ssim(self, image: &[f32], truth: &[f32], size: Size) -> Result<f64> {
        let signed = |values: &[f32]| values.iter().map(|value| 2.0 * value - 1.0).collect::<Vec<_>>();
        match self {
            Self::Plain => ssim(image, truth, size, 1.0),
            Self::SpikeZoo => ssim(&signed(image), &signed(truth), size, 2.0),
        }
        .context("SSIM needs images of 7x7 pixels or more")
    }
}

fn is_upside_down(image: &[f32], truth: &[f32], size: Size) -> bool {
    let flipped = truth.rchunks(truth.len() / size.height() as usize).collect::<Vec<_>>().concat();
    psnr(image, &flipped) > psnr(image, truth) + 3.0
}

impl Args {
    fn score(&self, engine: &Engine, clip: &LabelledClip, settings: &Settings) -> Result<Vec<ClipScore>> {
        let first = read_picture(&clip.truths[0].1)?;
        let size = self.open.size.unwrap_or(Size::of(&first)?);
        let mut recording = Recording::open(&clip.spikes, &OpenOptions { size: Some(size), ..self.open.clone() })?;
        let (cfa, is_zoo) = (recording.cfa()?, self.protocol == Protocol::SpikeZoo);
        ensure!(!is_zoo || cfa == Cfa::None, "Spike-Zoo's protocol is for grey clips; use --protocol plain");
        let light = self.light.or(recording.findings().light.filter(|_| !is_zoo)).unwrap_or(FIELD_LIGHT);
        ensure!(light > 0.0 && light.is_finite(), "the light level must be above 0, such as 0.6");

        let is_orientation_assumed = recording.findings().orientation == Evidence::Assumed;
        let (mut first, mut scores) = (Some(first), Vec::new());
        for (frame, path) in &clip.truths {
            let picture = first.take().map_or_else(|| read_picture(path), Ok)?;
            let own = Size::of(&picture)?;
            ensure!(own == size, "{path:?} is {own}, and its recording {size}; check that they belong together");
            let truth = self.protocol.truth(picture, cfa);
            let settings = Settings { cfa, frames: Frames::only(*frame)?, ..settings.clone() };
            Reconstructor::new(engine, recording.layout(), &settings)?.run(&mut recording, |images| {
                for (_, rates) in images.rates()? {
                    let image = normalised(&rates, light);
                    ensure!(
                        !(is_orientation_assumed && is_upside_down(&image, &truth, size)),
                        "it comes out upside down against {path:?}; add --orient none if the set stores the top row first"
                    );
                    let ssim = self.protocol.ssim(&image, &truth, size)?;
                    scores.push(Score { method: images.method(), psnr: psnr(&image, &truth), ssim });
                }
                Ok(())
            })?;
        }
        warn_of_damage(&recording);
        let name = clip
            .spikes
            .strip_prefix(&self.folder)
            .ok()
            .filter(|name| !name.as_os_str().is_empty())
            .unwrap_or(&clip.spikes);
        let of_method = |method| {
            let own: Vec<_> = scores.iter().copied().filter(|score| score.method == method).collect();
            ClipScore { clip: name.to_string_lossy().into(), light, images: own.len(), score: Score::mean(&own) }
        };
        Ok(settings.methods().into_iter().map(of_method).collect())
    }

    pub fn run(self, compute: &Compute) -> Result<()> {
        let clips = labelled_clips(&self.folder)?;
        if let Some(output) = &self.output {
            let inputs = clips.iter().flat_map(|clip| [clip.spikes.clone(), clip.spikes.with_extension("json")]);
            inputs.chain(self.tuning.calibration.clone()).try_for_each(|input| refuse_overwriting(&input, output))?;
            ensure!(extension(output) == "json", "can't save scores as {output:?}; end the name in .json");
        }
        let draft = self.output.as_deref().map(Draft::new).transpose()?;
        let settings =
            self.tuning.settings(if self.method.is_empty() { Method::value_variants() } else { &self.method })?;
        let engine = Engine::new(compute.backend)?;
        let score =
            |clip: &LabelledClip| self.score(&engine, clip, &settings).with_context(|| format!("{:?}", clip.spikes));
        let rows: Vec<_> =
            progress(Some(clips.len() as u64), "clips").wrap_iter(clips.iter()).map(score).collect::<Result<_>>()?;
        compute.announce(&engine);

        let report = Report::new(self.protocol, settings.window, rows);
        let json = serde_json::to_string_pretty(&report)?;
        if let Some(mut draft) = draft {
            draft.append(format!("{json}\n").as_bytes())?;
            draft.commit()?;
        }
        Ok(writeln!(stdout(), "{}", if self.json { json } else { report.to_string() })?)
    }
}
