//! `spikeglow info`

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use spikeglow::io::{OpenOptions, Recording};
use spikeglow::{Cfa, Levels};

/// Show a recording's layout, length, colour pattern and firing rate, and how each is known
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow info car.dat
  spikeglow info spikes.npy --packed time --json")]
pub struct Args {
    /// The recording: a file, a folder of numbered .dat files, or - for standard input
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
}

impl Args {
    pub fn run(self) -> Result<()> {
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
        if self.json {
            return Ok(writeln!(stdout(), "{info:#}")?);
        }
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
        for (name, value) in lines.into_iter().chain(recording.damage().map(|damage| ("damage", damage))) {
            writeln!(stdout(), "{name:12} {value}")?;
        }
        Ok(())
    }
}
