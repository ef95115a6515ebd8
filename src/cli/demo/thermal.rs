//! The demo's thermal half.

use std::io::{Write, stdout};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use crate::Engine;
use crate::bench::ThermalClip;
use crate::io::write_picture;
use crate::sim::{Material, ThermalScene};
use crate::thermal::{Reversal, Stretch, TrackMethod, TrackSettings, Trails};

const FRAMES: u64 = 60;

pub fn run(engine: &Engine, folder: &Path) -> Result<()> {
    let scene = ThermalScene { frames: FRAMES, material: Material::Wood, dots_per_frame: 4, ..ThermalScene::default() };
    let (clip, mut out) = (ThermalClip::new(scene)?, stdout());
    writeln!(out, "\n{FRAMES} thermal frames of {}, with {} dots painted on wood", clip.size, scene.dots())?;
    writeln!(out, "tracker              within 0.5 px   strays   ms a frame")?;
    let mut trails = Trails::default();
    for (name, method, reversal) in [
        ("lk, no reversal", TrackMethod::Lk, Reversal::None),
        ("lk, model reversal", TrackMethod::Lk, Reversal::Model),
        ("centre", TrackMethod::Centre, Reversal::Model),
    ] {
        let (settings, mut frames) = (TrackSettings { method, reversal, ..TrackSettings::default() }, Vec::new());
        let start = Instant::now();
        clip.track(engine, &settings, |tracked| frames.push(tracked.sightings))?;
        let (ms, quality) = (1e3 * start.elapsed().as_secs_f64() / FRAMES as f64, clip.quality(&frames.concat(), 1));
        writeln!(out, "{name:20} {:12.1}% {:7.1}% {ms:12.3}", 100.0 * quality.usable, 100.0 * quality.strays)?;
        if method == TrackMethod::default() {
            frames.iter().for_each(|sightings| trails.add(sightings));
        }
    }
    let picture = Stretch::default().picture(&clip.frames[FRAMES as usize - 1].1, clip.size);
    write_picture(&folder.join("thermal-tracks.png"), &trails.over(&picture).into())?;
    Ok(write_picture(&folder.join("thermal-frame.png"), &picture.into())?)
}
