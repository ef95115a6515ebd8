//! The one table of work that both checks and times every kernel.

use std::sync::Arc;

use clap::ValueEnum;

use super::{Clip, ThermalClip};
use crate::sim::ThermalScene;
use crate::thermal::{Reversal, TrackMethod, TrackSettings};
use crate::{
    Calibration, Cfa, Disagreement, Encoding, Engine, Error, Frames, Method, Reconstructor, Result, Settings, Size,
    Tone,
};

/// The smallest, odd ones, and either side of a workgroup's 16x8 and a vector's 16.
pub const CHECK_SIZES: [(u32, u32); 6] = [(1, 1), (2, 2), (15, 7), (16, 8), (17, 9), (83, 45)];

/// A reconstruction that exercises some kernels.
pub struct Case {
    /// For a report.
    pub name: String,
    /// What to run.
    pub settings: Settings,
}

/// Every method in grey and in colour, over all patterns and encodings, and with a calibration.
pub fn cases(size: Size) -> Vec<Case> {
    let tone = Tone { gains: [1.5, 1.25, 2.0], gamma: 2.2 };
    let (bytes, words) = (Encoding::U8(tone), Encoding::U16(tone));
    let mut patterns = Cfa::value_variants()[1..].iter().copied().cycle();
    let mut cases = Vec::new();
    for &method in Method::value_variants() {
        // The networks are slow, and store their images as the other methods do.
        let encodings = [(bytes, "u8"), (words, "u16"), (Encoding::Rates, "f32")];
        for (encoding, samples) in encodings.into_iter().take(if method.is_learned() { 1 } else { 3 }) {
            for cfa in [Cfa::None].into_iter().chain(patterns.next()) {
                let name = format!("{method} {} {samples}", if cfa == Cfa::None { "grey" } else { "colour" });
                cases.push(Case { name, settings: Settings { method, cfa, encoding, ..Settings::default() } });
            }
        }
        let (calibration, is_colour) = (Some(Arc::new(Calibration::example(size))), method == Method::Tfi);
        let cfa = if is_colour { Cfa::Gbrg } else { Cfa::None };
        let settings = Settings { method, cfa, calibration, ..Settings::default() };
        cases.push(Case { name: format!("{method} calibrated"), settings });
    }
    cases
}

/// The settings of each tracker. Between them they run every thermal kernel.
pub fn tracker_cases() -> impl Iterator<Item = TrackSettings> {
    [(TrackMethod::Centre, Reversal::Model), (TrackMethod::Lk, Reversal::Model), (TrackMethod::Lk, Reversal::Net)]
        .into_iter()
        .map(|(method, reversal)| TrackSettings { method, reversal, ..TrackSettings::default() })
}

/// Runs every case at these sizes, and gives each shader's worst difference from its twin on `gpu`.
pub fn check(gpu: &Engine, sizes: &[(u32, u32)]) -> Result<Vec<Disagreement>> {
    // The first frame, one that isn't, and the last, in a word that is cut short.
    const FRAMES: u64 = 43;
    let (engine, frames) = (Engine::checked_against(gpu)?, Frames::new(0, None, FRAMES / 2)?);
    for &(width, height) in sizes {
        let clip = Clip::new(&engine, Size::new(width.into(), height.into())?, Cfa::Rggb, FRAMES)?;
        // A network's margin makes the small sizes all alike.
        let is_extreme = [sizes[0], sizes[sizes.len() - 1]].contains(&(width, height));
        let suits = |Case { settings, .. }: &Case| {
            (settings.cfa == Cfa::None || width.min(height) > 1) && (is_extreme || !settings.method.is_learned())
        };
        for Case { settings, .. } in cases(clip.sensor.size).into_iter().filter(suits) {
            let reconstructor = Reconstructor::new(&engine, clip.layout(), &Settings { frames, ..settings })?;
            reconstructor.run(&mut clip.recording(), |_| Ok::<_, Error>(()))?;
        }
        // Four frames give a dot time to settle.
        let clip = ThermalClip::new(ThermalScene { size: clip.sensor.size, frames: 5, ..ThermalScene::default() })?;
        tracker_cases().try_for_each(|settings| clip.track(&engine, &settings, |_| ()).map(drop))?;
    }
    let found = engine.disagreements();
    match crate::kernels::SHADERS.iter().find(|shader| found.iter().all(|found| found.kernel != shader.name)) {
        Some(missed) => Err(Error::Input(format!("no case runs {} at these sizes; add a larger one", missed.name))),
        None => Ok(found),
    }
}
