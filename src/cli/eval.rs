//! `spikeglow eval`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;
use spikeglow::io::{Draft, Evidence, LabelledClip, OpenOptions, Recording, labelled_clips, read_picture};
use spikeglow::metrics::{luma, normalised, psnr, ssim};
use spikeglow::{Cfa, Engine, Frames, Method, Reconstructor, Settings, Size};

use crate::cli::common::{Compute, Tuning, progress, refuse_overwriting, warn_of_damage};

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

#[derive(Serialize)]
struct Score {
    clip: String,
    method: Method,
    light: f32,
    images: usize,
    psnr: f64,
    ssim: f64,
}

impl Args {
    fn truth(&self, path: &Path, size: Size, cfa: Cfa) -> Result<Vec<f32>> {
        let picture = read_picture(path)?;
        ensure!(
            Size::of(&picture)? == size,
            "{path:?} is {}, and its recording {size}; check that they belong together",
            Size::of(&picture)?
        );
        let colours = picture.into_rgb32f();
        // Spike-Zoo makes its grey in 8 bits.
        let grey = |grey: f32| if self.protocol == Protocol::SpikeZoo { (255.0 * grey).round() / 255.0 } else { grey };
        Ok(if cfa == Cfa::None {
            colours.pixels().map(|pixel| grey(luma(pixel.0))).collect()
        } else {
            colours.into_raw()
        })
    }

    fn score(&self, engine: &Engine, clip: &LabelledClip, settings: &Settings) -> Result<Vec<Score>> {
        let size = self.open.size.map_or_else(|| Size::of(&read_picture(&clip.truths[0].1)?), Ok)?;
        let mut recording = Recording::open(&clip.spikes, &OpenOptions { size: Some(size), ..self.open.clone() })?;
        let (cfa, is_zoo) = (recording.cfa()?, self.protocol == Protocol::SpikeZoo);
        ensure!(!is_zoo || cfa == Cfa::None, "Spike-Zoo's protocol is for grey clips; use --protocol plain");
        let light = self.light.or(recording.findings().light.filter(|_| !is_zoo)).unwrap_or(FIELD_LIGHT);
        ensure!(light > 0.0 && light.is_finite(), "the light level must be above 0, such as 0.6");

        let is_orientation_assumed = recording.findings().orientation == Evidence::Assumed;
        let name = clip
            .spikes
            .strip_prefix(&self.folder)
            .ok()
            .filter(|name| *name != "")
            .unwrap_or(&clip.spikes)
            .to_string_lossy();
        let blank =
            |method| Score { clip: name.to_string(), method, light, images: clip.truths.len(), psnr: 0.0, ssim: 0.0 };
        let mut scores: Vec<Score> = settings.methods().into_iter().map(blank).collect();
        for (frame, path) in &clip.truths {
            let (truth, settings) =
                (self.truth(path, size, cfa)?, Settings { cfa, frames: Frames::only(*frame)?, ..settings.clone() });
            Reconstructor::new(engine, recording.layout(), &settings)?.run(&mut recording, |images| {
                for ((_, bytes), score) in
                    images.iter().zip(scores.iter_mut().filter(|score| score.method == images.method()))
                {
                    let image = normalised(&bytemuck::pod_collect_to_vec(&bytes), light);
                    let flipped: Vec<_> = truth.rchunks(truth.len() / size.height() as usize).flatten().copied().collect();
                    ensure!(
                        !is_orientation_assumed || psnr(&image, &flipped) < psnr(&image, &truth) + 3.0,
                        "it comes out upside down against {path:?}; add --orient none if the set stores the top row first"
                    );
                    let signed = |values: &[f32]| values.iter().map(|value| 2.0 * value - 1.0).collect::<Vec<_>>();
                    let likeness = if is_zoo {
                        ssim(&signed(&image), &signed(&truth), size, 2.0)
                    } else {
                        ssim(&image, &truth, size, 1.0)
                    };
                    score.ssim += likeness.context("SSIM needs images of 7x7 pixels or more")? / score.images as f64;
                    score.psnr += psnr(&image, &truth) / score.images as f64;
                }
                anyhow::Ok(())
            })?;
        }
        warn_of_damage(&recording);
        Ok(scores)
    }

    pub fn run(self, compute: &Compute) -> Result<()> {
        let clips = labelled_clips(&self.folder)?;
        if let Some(output) = &self.output {
            let inputs = clips.iter().flat_map(|clip| [clip.spikes.clone(), clip.spikes.with_extension("json")]);
            inputs.chain(self.tuning.calibration.clone()).try_for_each(|input| refuse_overwriting(&input, output))?;
            ensure!(
                spikeglow::io::extension(output) == "json",
                "can't save scores as {output:?}; end the name in .json"
            );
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

        let mean = |(column, method)| {
            let mean = |of: fn(&Score) -> f64| {
                rows.iter().map(|row: &Vec<Score>| of(&row[column])).sum::<f64>() / rows.len() as f64
            };
            (method, mean(|score| score.psnr), mean(|score| score.ssim))
        };
        let means: Vec<(Method, f64, f64)> = settings.methods().into_iter().enumerate().map(mean).collect();
        let report = json!({
            "protocol": self.protocol,
            "window": settings.window,
            "clips": rows.iter().flatten().collect::<Vec<_>>(),
            "means": means.iter().map(|(method, psnr, ssim)| json!({ "method": method, "psnr": psnr, "ssim": ssim })).collect::<Vec<_>>(),
        });
        if let Some(mut draft) = draft {
            draft.append(format!("{report:#}\n").as_bytes())?;
            draft.commit()?;
        }
        Ok(if self.json { writeln!(stdout(), "{report:#}") } else { print_table(self.protocol, &rows, &means) }?)
    }
}

fn print_table(protocol: Protocol, rows: &[Vec<Score>], means: &[(Method, f64, f64)]) -> std::io::Result<()> {
    let help = protocol.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string));
    let names: Vec<_> = rows.iter().map(|row| row[0].clip.replace(char::is_control, "?")).collect();
    let (width, mut out) = (names.iter().map(|name| name.chars().count()).fold(4, usize::max), stdout());
    let cell = |psnr: f64, ssim: f64| format!("  {psnr:6.2} {ssim:6.4}");
    writeln!(out, "PSNR in dB, and SSIM. {}.", help.unwrap_or_default())?;
    writeln!(
        out,
        "{:width$}  light{}",
        "clip",
        means.iter().map(|(method, ..)| format!("{method:>15}")).collect::<String>()
    )?;
    for (name, row) in names.iter().zip(rows) {
        writeln!(
            out,
            "{name:width$}  {:5}{}",
            row[0].light,
            row.iter().map(|score| cell(score.psnr, score.ssim)).collect::<String>()
        )?;
    }
    writeln!(
        out,
        "{:width$}       {}",
        "mean",
        means.iter().map(|&(_, psnr, ssim)| cell(psnr, ssim)).collect::<String>()
    )
}
