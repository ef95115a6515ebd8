//! Calibrates a galvo from a recording of its dots, and the log of their volts.

use std::collections::HashSet;
use std::f64::consts::PI;

use nalgebra::{Matrix2, vector};

use super::dots::{self, Dot};
use super::pairing::{FEWEST_DOTS, Pairing, best_pairings, miss};
use super::{Point, homography, median, rms};
use crate::error::{bad_input, require};
use crate::io::{LogUnit, ProjectionLog, ThermalVideo};
use crate::thermal::{Camera, Galvo};
use crate::{Result, Size};

/// The search for the pairing grows with the square of this.
pub const MOST_GRID_DOTS: usize = 1000;
/// As a share of the links.
const MOST_FALSE_LINKS: f64 = 0.02;

/// A way across the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Direction {
    Right,
    Left,
    Down,
    Up,
}

impl Direction {
    fn of(motion: Point) -> Self {
        [[Self::Left, Self::Right], [Self::Up, Self::Down]][motion.iamax()][usize::from(motion[motion.iamax()] > 0.0)]
    }
}

/// A galvo's calibration, and how well it fits.
pub struct GalvoFit {
    /// The result.
    pub galvo: Galvo,
    /// How many different dots the log has.
    pub logged: usize,
    /// How many of them were found and fitted.
    pub found: usize,
    /// The root mean square of the distance between a dot and its prediction, in pixels.
    pub residual: f64,
    /// Which way the dot moves as vx rises, and as vy does.
    pub axes: [Direction; 2],
}

impl GalvoFit {
    /// Takes one picture of dots on a plane, or a video from a still camera. A regular grid looks the same when it is
    /// mirrored, so it needs a video that shows its order, or `axes`.
    pub fn measure(
        video: &mut ThermalVideo,
        log: &ProjectionLog,
        camera: Option<Camera>,
        axes: Option<[Direction; 2]>,
    ) -> Result<Self> {
        let size = video.size();
        camera.map(|camera| camera.check_fits(size)).transpose()?;
        let (times, volts) = distinct_dots(log)?;
        let mut refusal = None;
        for mut dots in dots::find(video, volts.len())? {
            if let Some(camera) = camera {
                dots.iter_mut()
                    .for_each(|dot| dot.place = camera.pinhole().project(camera.ray(dot.place.into())).into());
            }
            dots.sort_by(|a, b| a.place.x.total_cmp(&b.place.x));
            let evidence = Evidence { size, camera, times: &times, volts: &volts, dots };
            let pairings = evidence.plausible_pairings();
            if !pairings.is_empty() {
                return evidence.fit(&evidence.settle(pairings, axes)?);
            }
            refusal = refusal.or(Some(evidence.dots.len()));
        }
        let lens = if camera.is_none() { ", and add --camera for a wide lens" } else { "" };
        Err(bad_input!(
            "the log's {} dots don't match the {} warm spots that show; check that it is this recording's log, keep the camera still before a flat, matt surface, film the dots as they appear if it is busy{lens}",
            volts.len(),
            refusal.unwrap_or(0)
        ))
    }
}

/// The first time of each different pair of volts, and the pairs.
fn distinct_dots(log: &ProjectionLog) -> Result<(Vec<f64>, Vec<Point>)> {
    require!(log.unit() == LogUnit::Volts, "the log is in pixels; give one with just the columns time, vx and vy");
    let mut seen = HashSet::new();
    let firsts = log.rows().iter().filter(|(_, volts)| seen.insert(volts.map(|volts| (volts * 1e6).round() as i64)));
    let (times, volts): (Vec<_>, Vec<_>) = firsts.map(|&(time, volts)| (time, Point::from(volts))).unzip();
    require!(
        (FEWEST_DOTS..=MOST_GRID_DOTS).contains(&volts.len()),
        "the log has {} different dots, and it takes {FEWEST_DOTS} to {MOST_GRID_DOTS}; project those of spikeglow pattern grid",
        volts.len()
    );
    Ok((times, volts))
}

/// The lowest corner of the box around some points, and the highest.
fn bounds(points: impl Iterator<Item = Point>) -> [Point; 2] {
    points.fold([f64::MAX, f64::MIN].map(Point::repeat), |[low, high], point| [low.inf(&point), high.sup(&point)])
}

struct Evidence<'a> {
    size: Size,
    camera: Option<Camera>,
    times: &'a [f64],
    volts: &'a [Point],
    /// Undistorted, and from left to right.
    dots: Vec<Dot>,
}

impl Evidence<'_> {
    fn volts_in(&self, pairing: &Pairing) -> impl Iterator<Item = Point> {
        pairing.close.iter().map(|link| self.volts[link.0])
    }

    fn misses(&self, pairing: &Pairing) -> impl Iterator<Item = f64> {
        pairing.close.iter().map(|&link| miss(&pairing.map, self.volts, &self.dots, link))
    }

    fn galvo(&self, pairing: &Pairing) -> Galvo {
        let range = bounds(self.volts_in(pairing)).map(Into::into);
        Galvo::new(self.size, self.camera, pairing.map, range)
    }

    /// The spots among those that are linked, and the share of their area that is as near a place as links reach.
    fn spots_and_reach(&self, pairing: &Pairing) -> (f64, f64) {
        let [low, high] = bounds(pairing.close.iter().map(|link| self.dots[link.1].place));
        let spots = self.dots.iter().filter(|dot| dot.place >= low && dot.place <= high).count() as f64;
        (spots, PI * self.misses(pairing).fold(0.1, f64::max).powi(2) / (high - low).product())
    }

    /// The share of links that could be to the scene's own spots. A few of those bend a loose fit, unseen.
    fn false_share(&self, pairing: &Pairing) -> f64 {
        let (spots, reach) = self.spots_and_reach(pairing);
        (spots - pairing.close.len() as f64) * reach
    }

    /// The logarithm of how many pairings this good would be expected, were the spots strewn at random.
    fn luck(&self, pairing: &Pairing) -> f64 {
        let (spots, reach) = self.spots_and_reach(pairing);
        let (logged, found) = (self.volts.len(), pairing.close.len());
        let choices: f64 = (0..found).map(|taken| ((logged - taken) as f64 / (taken + 1) as f64).ln()).sum();
        // Any four spots fit a homography.
        choices + 4.0 * spots.ln() + (found - 4) as f64 * (spots * reach).ln()
    }

    /// Those that find over half of the dots that should be in view, not all along one line, and not by luck.
    fn plausible_pairings(&self) -> Vec<Pairing> {
        let mut pairings = best_pairings(self.volts, &self.dots);
        pairings.retain(|pairing| {
            let (galvo, found) = (self.galvo(pairing), pairing.close.len());
            let in_view = self.volts.iter().filter(|&&volts| galvo.is_in_view(volts.into(), 0.0)).count();
            let middle = self.volts_in(pairing).sum::<Point>() / found as f64;
            let spread: Matrix2<f64> = self.volts_in(pairing).map(|at| (at - middle) * (at - middle).transpose()).sum();
            // A lens bends every dot's place, whereas false links stand in for the dots that were missed.
            let is_firm = rms(self.misses(pairing)) < 1.0 || 4 * found > 3 * in_view;
            is_firm
                && 2 * found > in_view.max(self.volts.len() / 2)
                && self.luck(pairing) < -7.0
                && self.false_share(pairing) < MOST_FALSE_LINKS
                && spread.determinant() > 0.01 * spread.trace().powi(2)
        });
        pairings
    }

    fn axes(&self, pairing: &Pairing) -> [Direction; 2] {
        let at = self.volts[pairing.close[0].0];
        let motion = |nudge| homography::apply(&pairing.map, at + nudge) - homography::apply(&pairing.map, at);
        [vector![1e-3, 0.0], vector![0.0, 1e-3]].map(|nudge| Direction::of(motion(nudge)))
    }

    /// By how many frames dots appear out of turn. The log's clock may start before or after the camera's.
    fn disorder(&self, pairing: &Pairing) -> f64 {
        let lags = pairing.close.iter().filter_map(|&(index, dot)| Some(self.dots[dot].onset? - self.times[index]));
        let usual = median(lags.clone());
        lags.map(|lag| (lag - usual).abs()).sum::<f64>() / pairing.close.len() as f64
    }

    /// The one pairing that the order in time, the stated axes and the pattern's shape leave.
    fn settle(&self, mut pairings: Vec<Pairing>, axes: Option<[Direction; 2]>) -> Result<Pairing> {
        let least = pairings.iter().map(|pairing| self.disorder(pairing)).fold(f64::INFINITY, f64::min);
        pairings.retain(|pairing| self.disorder(pairing) <= 1.5 * least + 0.25);
        pairings.retain(|pairing| axes.is_none_or(|axes| self.axes(pairing) == axes));
        pairings.sort_by_key(|pairing| pairing.close.len());
        let best =
            pairings.pop().ok_or_else(|| bad_input!("the dots don't move as --axes says; mend it or leave it out"))?;
        let is_rival = |other: &Pairing| {
            let shared = best.close.iter().filter(|link| other.loose.contains(link)).count();
            2 * shared < best.close.len()
                && best.close.iter().all(|ours| other.loose.iter().any(|link| link.1 == ours.1))
        };
        let fix =
            if axes.is_none() { "give --axes, film the dots as they appear" } else { "bring every row into view" };
        require!(
            !pairings.iter().any(is_rival),
            "the grid fits as well mirrored, turned or shifted; {fix}, or project the dots of spikeglow pattern grid"
        );
        Ok(best)
    }

    fn fit(&self, pairing: &Pairing) -> Result<GalvoFit> {
        let residual = rms(self.misses(pairing));
        require!(
            residual < 2.5,
            "the dots lie {residual:.1} px RMS from any plane's; project on a flat surface, and give the lens with --camera"
        );
        let (logged, found) = (self.volts.len(), pairing.close.len());
        Ok(GalvoFit { galvo: self.galvo(pairing), logged, found, residual, axes: self.axes(pairing) })
    }
}
