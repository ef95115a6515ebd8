//! Scores tracks against true ones.

use std::collections::{HashMap, HashSet};

use glam::Vec2;

use super::Sighting;

/// Pixels from the true place.
const USABLE: f32 = 0.5;
const STRAY: f32 = 1.0;

/// How well tracks follow the true dots. A track belongs to the dot that was nearest at its first sighting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quality {
    /// The share of the true sightings that were found to within half a pixel.
    pub usable: f64,
    /// The share of the found sightings that are over a pixel from their dot.
    pub strays: f64,
}

impl Quality {
    /// `found` goes frame by frame, and `truth` holds only the frames that were tracked.
    pub fn of(found: &[Sighting], truth: &[Sighting]) -> Self {
        let mut frames = HashMap::<u64, Vec<&Sighting>>::new();
        truth.iter().for_each(|dot| frames.entry(dot.frame).or_default().push(dot));
        let (mut owners, mut usable, mut strays) = (HashMap::new(), HashSet::new(), 0);
        for sighting in found {
            let mut dots = frames.get(&sighting.frame).into_iter().flatten();
            let miss = |dot: &Sighting| Vec2::from(dot.place).distance(sighting.place.into());
            let nearest = || dots.clone().min_by(|a, b| miss(a).total_cmp(&miss(b))).map(|dot| dot.track);
            let owner = *owners.entry(sighting.track).or_insert_with(nearest);
            let miss = dots.find(|dot| Some(dot.track) == owner).map_or(f32::INFINITY, |dot| miss(dot));
            usable.extend((miss <= USABLE).then_some((owner, sighting.frame)));
            strays += usize::from(miss > STRAY);
        }
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        Self { usable: share(usable.len(), truth.len()), strays: share(strays, found.len()) }
    }
}

#[test]
fn a_track_that_jumps_to_another_dot_strays_and_a_double_counts_once() {
    let at = |track, frame, x| Sighting { track, frame, place: [x, 0.0], zncc: 1.0 };
    let truth = [at(0, 0, 0.0), at(1, 0, 9.0), at(0, 1, 1.0), at(1, 1, 10.0)];
    let found = [at(5, 0, 0.4), at(6, 0, 0.1), at(7, 0, 9.7), at(5, 1, 10.0), at(7, 1, 10.0)];
    assert_eq!(Quality::of(&found, &truth), Quality { usable: 0.5, strays: 0.2 });
}
