//! Finds the ways in which a log's volts could be the dots that were seen.
//!
//! Three neighbouring volts are tried against every three neighbouring dots. Each guess grows outwards for as long as
//! it predicts more dots. Nothing assumes a regular grid, or which way the mirrors turn.

use nalgebra::{Matrix2, Matrix3};

use super::dots::Dot;
use super::{Point, homography, median};

/// Fewer dots could fit a homography by chance.
pub const FEWEST_DOTS: usize = 9;
/// Any one seed may have a dot that was missed.
const SEEDS: usize = 12;
const NEIGHBOURS: usize = 10;
/// In pixels. No dot is further than this from where its volts put it.
const WIDEST_MISS: f64 = 6.0;

/// The index of some volts, and that of their dot.
pub type Link = (usize, usize);

pub struct Pairing {
    /// From volts to pixels.
    pub map: Matrix3<f64>,
    /// The links that the map was fitted to.
    pub close: Vec<Link>,
    /// Those, and the doubtful ones.
    pub loose: Vec<Link>,
}

struct Search<'a> {
    volts: &'a [Point],
    /// From left to right.
    dots: &'a [Dot],
    /// How far each volts' nearest other is.
    gaps: Vec<f64>,
}

/// The pairings that explain about the most dots, some of them several times. `dots` are sorted from left to right.
pub fn best_pairings(volts: &[Point], dots: &[Dot]) -> Vec<Pairing> {
    let gaps = volts.iter().map(|at| (volts[by_distance(volts, *at)[1]] - at).norm()).collect();
    let (search, places) = (Search { volts, dots, gaps }, dots.iter().map(|dot| dot.place).collect::<Vec<_>>());
    let neighbours: Vec<Vec<usize>> =
        places.iter().map(|at| by_distance(&places, *at).into_iter().skip(1).take(NEIGHBOURS).collect()).collect();
    // The middle of the range is the likeliest to be in view.
    let central = by_distance(volts, volts.iter().sum::<Point>() / volts.len() as f64);
    let seeds = central.into_iter().step_by((volts.len() / (2 * SEEDS)).max(1)).take(SEEDS);

    let (mut pairings, mut enough) = (Vec::<Pairing>::new(), FEWEST_DOTS);
    for seed in seeds {
        let mut order = by_distance(volts, volts[seed]);
        let leg = |to: usize| volts[to] - volts[seed];
        let is_across = |to: &usize| leg(order[1]).normalize().perp(&leg(*to).normalize()).abs() > 0.5;
        let Some(third) = order.iter().position(is_across) else { continue };
        let per_volt = Matrix2::from_columns(&[leg(order[1]), leg(order[third])]).try_inverse().unwrap_or_default();
        order[2..=third].rotate_right(1);
        for (a, near) in neighbours.iter().enumerate() {
            for (b, c) in near.iter().flat_map(|&b| near.iter().map(move |&c| (b, c))) {
                let linear = Matrix2::from_columns(&[places[b] - places[a], places[c] - places[a]]) * per_volt;
                // The two mirrors' gains are alike, to a factor of about 2.3. This rules out a grid's shears.
                if linear.norm_squared() >= 2.75 * linear.determinant().abs() {
                    continue;
                }
                let mut map = linear.to_homogeneous();
                map.set_column(2, &(places[a] - linear * volts[seed]).push(1.0));
                if let Some(pairing) = search.grow(map, linear.determinant().abs().sqrt(), &order, enough) {
                    enough = enough.max(pairing.close.len() * 9 / 10 - 1);
                    pairings.push(pairing);
                }
            }
        }
    }
    pairings.retain(|pairing| pairing.close.len() >= enough);
    pairings
}

/// How far a dot is from where its volts put it.
pub fn miss(map: &Matrix3<f64>, volts: &[Point], dots: &[Dot], (index, dot): Link) -> f64 {
    (homography::apply(map, volts[index]) - dots[dot].place).norm()
}

fn by_distance(points: &[Point], from: Point) -> Vec<usize> {
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by_cached_key(|&index| (points[index] - from).norm_squared().to_bits());
    order
}

impl Search<'_> {
    /// Links volts in this order, under a map of about `gain` pixels a volt, unless it can't reach `enough` links.
    fn grow(&self, mut map: Matrix3<f64>, gain: f64, order: &[usize], enough: usize) -> Option<Pairing> {
        let (mut loose, mut refit_at) = (Vec::new(), 7);
        for (tried, &index) in (1..).zip(order) {
            loose.extend(self.link(&map, gain, index));
            let is_hopeless = loose.len() + order.len() - tried < enough || (tried <= 16 && 2 * loose.len() < tried);
            if is_hopeless {
                return None;
            }
            if loose.len() == refit_at {
                (map, refit_at) = (self.fit(&loose)?, refit_at * 3 / 2);
            }
        }
        let mut close = loose.clone();
        for round in 0..4 {
            map = self.fit(&close)?;
            loose = order.iter().filter_map(|&index| self.link(&map, gain, index)).collect();
            let miss = |link: &Link| miss(&map, self.volts, self.dots, *link);
            // The first fit may be pulled well off by a spurious dot.
            let widest = if round == 0 { f64::INFINITY } else { WIDEST_MISS };
            let limit = ((2.5 + f64::from(round)) * median(loose.iter().map(miss))).clamp(1.0, widest);
            close = loose.iter().copied().filter(|link| miss(link) < limit).collect();
            if close.len() < if round == 0 { enough / 2 } else { enough * 3 / 4 } {
                return None;
            }
        }
        (close.len() >= enough).then_some(Pairing { map: self.fit(&close)?, close, loose })
    }

    /// To the dot nearest the prediction, if it is much nearer than other volts' dots should be.
    fn link(&self, map: &Matrix3<f64>, gain: f64, index: usize) -> Option<Link> {
        let (predicted, reach) = (homography::apply(map, self.volts[index]), 0.3 * gain * self.gaps[index]);
        let first = self.dots.partition_point(|dot| dot.place.x < predicted.x - reach);
        let column = (first..).zip(&self.dots[first..]).take_while(|(_, dot)| dot.place.x < predicted.x + reach);
        let near =
            column.map(|(at, dot)| (at, (dot.place - predicted).norm_squared())).filter(|at| at.1 < reach * reach);
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(dot, _)| (index, dot))
    }

    fn fit(&self, links: &[Link]) -> Option<Matrix3<f64>> {
        homography::fit(links.iter().map(|&(index, dot)| (self.volts[index], self.dots[dot].place)))
    }
}
