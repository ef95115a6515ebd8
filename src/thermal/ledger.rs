//! Turns the device's reports on its slots into numbered tracks.

use super::{Sighting, Summary};
use crate::kernels::DOT_SLOTS;
use crate::kernels::thermal::report::{Report, UNTRACKED};

#[derive(Clone, Copy)]
struct Track {
    number: u64,
    sightings: u64,
    best_contrast: f32,
}

pub struct Ledger {
    /// By slot. A dot gets its number at its first sighting.
    tracks: Vec<Option<Track>>,
    pub summary: Summary,
}

impl Ledger {
    pub fn new() -> Self {
        Self { tracks: vec![None; DOT_SLOTS as usize], summary: Summary::default() }
    }

    /// A frame's sightings, and how many dots are being followed.
    pub fn read(&mut self, frame: u64, report: &[u32]) -> (Vec<Sighting>, usize) {
        let (scene, entries) = Report::read(report);
        for slot in scene.slots().rev().take(scene.born as usize) {
            self.close(slot);
            self.summary.strangers += u64::from(entries[slot][3] == UNTRACKED && self.summary.frames > 0);
        }
        let summary = &mut self.summary;
        (summary.noise, summary.spread, summary.cooling) = (scene.noise, scene.spread, 1.0 - (-scene.cooling).exp());
        let sighting = |slot: usize| {
            let [x, y, zncc, contrast] = entries[slot];
            let track = self.tracks[slot].get_or_insert_with(|| {
                summary.tracks += 1;
                Track { number: summary.tracks - 1, sightings: 0, best_contrast: 0.0 }
            });
            track.sightings += 1;
            track.best_contrast = track.best_contrast.max(contrast);
            Sighting { track: track.number, frame, place: [x, y], zncc }
        };
        let mut sightings: Vec<_> = scene.slots().filter(|&slot| entries[slot][3] > 0.0).map(sighting).collect();
        sightings.sort_by_key(|sighting| sighting.track);
        summary.frames += 1;
        summary.sightings += sightings.len() as u64;
        (sightings, scene.slots().filter(|&slot| entries[slot][3] != UNTRACKED).count())
    }

    fn close(&mut self, slot: usize) {
        if let Some(track) = self.tracks[slot].take() {
            self.summary.lengths.add(track.sightings);
            self.summary.contrasts.add(track.best_contrast.round() as u64);
        }
    }

    pub fn finish(mut self) -> Summary {
        (0..self.tracks.len()).for_each(|slot| self.close(slot));
        self.summary
    }
}
