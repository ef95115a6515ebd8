//! The projection log: when and where the laser aimed.

mod fit;
mod table;

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use super::Draft;
use crate::error::{bad_input, require};
use crate::io::ThermalVideo;
use crate::thermal::{Aim, Galvo};
use crate::{Error, Result, Size};

/// Some ten million dots.
const LARGEST_BYTES: u64 = 256 << 20;

/// What a log's pairs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogUnit {
    /// Places in the frame, under `time,x,y`.
    Pixels,
    /// The galvo mirrors' volts, under `time,vx,vy`.
    Volts,
}

impl LogUnit {
    fn columns(self) -> [&'static str; 3] {
        match self {
            Self::Pixels => ["time", "x", "y"],
            Self::Volts => ["time", "vx", "vy"],
        }
    }
}

/// When and where the laser aimed: CSV with the columns `time,x,y` in frames and pixels, or `time,vx,vy` in volts.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectionLog {
    unit: LogUnit,
    rows: Vec<(f64, [f64; 2])>,
}

impl ProjectionLog {
    /// Rows of equal time keep their order.
    #[doc(hidden)]
    pub fn new(unit: LogUnit, mut rows: Vec<(f64, [f64; 2])>) -> Self {
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { unit, rows }
    }

    /// A log in pixels.
    #[doc(hidden)]
    pub fn of_aims(aims: &[Aim]) -> Self {
        Self::new(LogUnit::Pixels, aims.iter().map(|aim| (aim.time, aim.place.map(f64::from))).collect())
    }

    /// Reads CSV as programs and spreadsheets save it. A log with both pixels and volts gives its pixels.
    #[doc(hidden)]
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_preferring(path, LogUnit::Pixels)
    }

    /// As `read`, but a log with both units gives this one.
    pub(crate) fn read_preferring(path: &Path, unit: LogUnit) -> Result<Self> {
        let (file, mut bytes) = (std::fs::File::open(path).map_err(Error::reading(path))?, Vec::new());
        // A pipe has no length until it is read.
        let stated = file.metadata().map_err(Error::reading(path))?.len();
        require!(
            stated <= LARGEST_BYTES
                && file.take(LARGEST_BYTES + 1).read_to_end(&mut bytes).map_err(Error::reading(path))? as u64
                    <= LARGEST_BYTES,
            "{path:?} is over {} MiB, too large for a projection log; check that it is the right file",
            LARGEST_BYTES >> 20
        );
        require!(
            !bytes.starts_with(b"PK\x03\x04") && !bytes.starts_with(b"\xd0\xcf\x11\xe0"),
            "{path:?} is a workbook or an archive; save the log as CSV"
        );
        table::parse(&encoding_rs::UTF_8.decode(&bytes).0, unit).map_err(|cause| bad_input!("{path:?} {cause}"))
    }

    /// Writes plain CSV, with up to six decimals.
    #[doc(hidden)]
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut text = self.unit.columns().join(",") + "\n";
        for &(time, [x, y]) in &self.rows {
            let [time, x, y] = [time, x, y].map(|value| (value * 1e6).round() / 1e6);
            writeln!(text, "{time},{x},{y}").expect("a string takes any text");
        }
        Draft::save(path, text.as_bytes())
    }

    /// Whether the pairs are pixels or volts.
    pub(crate) fn unit(&self) -> LogUnit {
        self.unit
    }

    /// Each time and its pair.
    #[doc(hidden)]
    pub fn rows(&self) -> &[(f64, [f64; 2])] {
        &self.rows
    }

    /// The rows in pixels. Volts need `to_pixels`, from a galvo's calibration, and pixels refuse it.
    #[doc(hidden)]
    pub fn aims(&self, to_pixels: Option<&dyn Fn([f64; 2]) -> [f32; 2]>) -> Result<Vec<Aim>> {
        require!(
            self.unit == LogUnit::Volts || to_pixels.is_none(),
            "the log is in pixels (x, y); leave out --galvo, or name the columns vx and vy if they are volts"
        );
        let place = match self.unit {
            LogUnit::Pixels => &|pair: [f64; 2]| pair.map(|value| value as f32),
            LogUnit::Volts => to_pixels.ok_or_else(|| {
                bad_input!("the log is in volts (vx, vy); add --galvo FILE, from spikeglow calibrate galvo")
            })?,
        };
        Ok(self.rows.iter().map(|&(time, pair)| Aim { time, place: place(pair) }).collect())
    }

    /// Reads a video's log, and checks that it fits. One in volts needs the file of a galvo's calibration.
    pub fn aims_for(video: &ThermalVideo, log: &Path, galvo: Option<&Path>) -> Result<Vec<Aim>> {
        let (galvo, size) = (galvo.map(Galvo::load).transpose()?, video.size());
        let own = galvo.as_ref().map_or(size, Galvo::size);
        require!(own == size, "the galvo was calibrated on frames of {own}, and these are {size}; calibrate it again");
        let unit = if galvo.is_some() { LogUnit::Volts } else { LogUnit::Pixels };
        let to_pixels = galvo.map(|galvo| move |volts| galvo.pixel_of(volts));
        let aims = Self::read_preferring(log, unit)?.aims(to_pixels.as_ref().map(|to_pixels| to_pixels as _))?;
        Self::check_fits(&aims, size, video.length())?;
        Ok(aims)
    }

    /// Names the cause if these can't be the aims of a video of this size and length. A log that only runs longer or
    /// shorter than the video fits.
    pub fn check_fits(aims: &[Aim], size: Size, length: Option<u64>) -> Result<()> {
        require!(!aims.is_empty(), "the log holds no dots; check it, or track without one");
        fit::check_places(aims, size)?;
        fit::check_times(aims, length)
    }
}
