//! What a video's tracks came to.

use std::collections::BTreeMap;
use std::fmt;

use crate::Result;
use crate::error::require;

/// Fewer dots than this show nothing about a log.
const TELLING: u64 = 20;

/// Counts of whole numbers, in memory that grows only with how many different ones there are.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Tally(BTreeMap<u64, u64>);

impl Tally {
    pub fn add(&mut self, value: u64) {
        *self.0.entry(value).or_default() += 1;
    }

    /// The least value that so large a share of all don't exceed, or 0 if there are none.
    fn quantile(&self, share: f64) -> u64 {
        let mut left = share * self.0.values().sum::<u64>() as f64;
        let reached = self.0.iter().find(|(_, count)| {
            left -= **count as f64;
            left <= 0.0
        });
        reached.map_or(0, |(value, _)| *value)
    }
}

/// What a video's tracks came to. It displays as a few lines for a person.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Frames that were tracked.
    pub frames: u64,
    /// Frames that were bridged, as they repeat the one before.
    pub frozen: u64,
    /// Frames that were bridged, as the video lacks them.
    pub missing: u64,
    /// Frames that were bridged, as they hold no picture.
    pub corrupt: u64,
    /// The log's dots in those frames, if there is a log.
    pub aims: Option<u64>,
    /// Dots that were found and tracked.
    pub tracks: u64,
    /// Blobs that appeared away from the log's places. They are not tracked.
    pub strangers: u64,
    /// Rows of the tracks.
    pub sightings: u64,
    /// The noise and clutter in the last frame, in the video's own unit.
    pub noise: f32,
    /// The growth of a dot's variance in a frame, in square pixels.
    pub spread: f32,
    /// The share of its heat that a dot loses in a frame.
    pub cooling: f32,
    pub(super) lengths: Tally,
    pub(super) contrasts: Tally,
}

impl Summary {
    /// The number of sightings that this share of tracks don't exceed. 0.5 gives the median.
    pub fn length(&self, share: f64) -> u64 {
        self.lengths.quantile(share)
    }

    /// The signal-to-noise ratio of the median track at its best, under a matched filter.
    pub fn contrast(&self) -> u64 {
        self.contrasts.quantile(0.5)
    }

    /// Whether enough dots last long enough to find a camera's way by.
    pub fn holds_dots(&self) -> bool {
        self.tracks > 0 && 10 * self.tracks >= self.aims.unwrap_or(0) && self.length(0.5) >= 3.min(self.frames / 2)
    }

    pub(super) fn check_log(&self) -> Result<()> {
        let (aims, tracks, strangers) = (self.aims.unwrap_or(0), self.tracks, self.strangers);
        require!(
            aims < TELLING || 2 * tracks >= aims || strangers < tracks.max(aims / 3),
            "the log doesn't fit the video: {tracks} of its {aims} dots were found, and {strangers} blobs appeared \
             elsewhere; check its clock, its axes and the galvo's calibration, or leave out --dots"
        );
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frames           {} tracked", self.frames)?;
        for (count, cause) in [(self.frozen, "frozen"), (self.missing, "missing"), (self.corrupt, "corrupt")] {
            if count > 0 {
                write!(f, ", {count} {cause} and bridged")?;
            }
        }
        write!(f, "\ndots found       {}", self.tracks)?;
        if let Some(aims) = self.aims {
            write!(f, " of {aims} in the log")?;
        }
        if self.tracks > 0 {
            let ([low, median, high, longest], all) =
                ([0.1, 0.5, 0.9, 1.0].map(|share| self.length(share)), self.sightings);
            write!(
                f,
                "\ntrack lengths    median {median}, 80% from {low} to {high}, longest {longest}; {all} sightings"
            )?;
            write!(
                f,
                "\nsignal to noise  {} for the median dot when fresh, in noise of {:.3}",
                self.contrast(),
                self.noise
            )?;
        }
        match (self.holds_dots(), self.length(0.5)) {
            (true, _) => {
                let (spread, cooling) = (self.spread, 100.0 * self.cooling);
                write!(
                    f,
                    "\nmaterial         in a frame, a dot spreads {spread:.2} px² and loses {cooling:.1}% of its heat"
                )
            }
            (false, 1 | 2) => {
                write!(f, "\nThe surface holds no dots: they fade within a frame or two, as on bare metal.")
            }
            (false, _) => {
                write!(f, "\nThe surface holds no dots, or too few to track. Try more power or a longer dwell.")
            }
        }
    }
}
