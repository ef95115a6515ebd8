//! Tells which circle of a picture is which circle of the board.
//!
//! Measured in units of the circles' own ellipses, the step between neighbours is nearly the same all over a board,
//! whatever the tilt and the lens. So a lattice can be grown from any one circle, and the board looked for in it. A
//! staggered board is the same square lattice, turned by 45 degrees.

use std::collections::{BTreeMap, VecDeque};

use nalgebra::vector;

use super::circles::Circles;
use super::ellipse::Ellipse;
use super::plane::Plane;
use super::{Point, median, rms};
use crate::error::require;
use crate::{Result, Size};

/// A board of equal circles, in straight rows or in staggered ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub(super) circles: Size,
    pitch: f64,
}

/// A circle's centre on the board, and its image.
pub type Mark = (Point, Ellipse);

type Site = [i32; 2];

impl Grid {
    /// `circles` counts those in a row, and the rows, in either order. `pitch` is the distance between rows. In a
    /// staggered grid, as in OpenCV's, the circles of a row are two pitches apart.
    pub fn new(circles: Size, pitch: f64) -> Result<Self> {
        require!(
            circles.width.min(circles.height) >= 3 && circles.pixels() <= 1500,
            "a grid of {circles} can't be used; it takes 3 or more circles each way, and at most 1,500 in all"
        );
        require!((1e-6..1e6).contains(&pitch), "a pitch of {pitch} can't be used; give the distance between rows");
        Ok(Self { circles, pitch })
    }

    /// Every circle of the board, or else the number in the largest lattice that the picture has.
    pub(super) fn find(&self, pyramid: &[Plane]) -> Result<Vec<Mark>, usize> {
        let (mut kinds, mut largest) = (Circles::dark_and_bright(), 0);
        // A narrow surround is for circles near the board's rim, and smoothing for noisy pictures.
        for (surround, smoothing) in [(4, None), (2, None), (4, Some(2))] {
            let smoothed = smoothing.map(|reach| pyramid[0].blurred(reach));
            let picture = smoothed.as_ref().unwrap_or(&pyramid[0]);
            // Most boards show on a small level, where looking costs little.
            for level in (0..pyramid.len()).rev() {
                let plane = if level == 0 { picture } else { &pyramid[level] };
                let detail = plane.clone().minus(&plane.blurred(surround));
                for circles in &mut kinds {
                    if circles.search(picture, &detail, level, 3.0 + 2.0 * smoothing.unwrap_or(0) as f64) {
                        match self.find_among(&circles.found) {
                            Ok(marks) => return Ok(marks),
                            Err(size) => largest = largest.max(size),
                        }
                    }
                }
            }
        }
        Err(largest)
    }

    fn find_among(&self, circles: &[Ellipse]) -> Result<Vec<Mark>, usize> {
        let steps: Vec<_> = (0..circles.len()).map(|from| steps_from(circles, from)).collect();
        let (count, mut largest, mut is_tried) = (self.circles.pixels(), 0, vec![false; circles.len()]);
        for seed in 0..circles.len() {
            let Some(lattice) = (!is_tried[seed]).then(|| grow(&steps, seed)).flatten() else { continue };
            largest = largest.max(lattice.len());
            if lattice.len() >= count {
                if let Some(marks) = self.place(&lattice, circles) {
                    return Ok(marks);
                }
                lattice.values().for_each(|&circle| is_tried[circle] = true);
            }
        }
        Err(largest)
    }

    /// The boards that go by these counts: each circle's site in the lattice, and its place.
    fn layouts(&self) -> [Vec<(Site, Point)>; 3] {
        let cells = |across: i32, down: i32| (0..down).flat_map(move |y| (0..across).map(move |x| (x, y)));
        let place = |x: i32, y: i32| vector![f64::from(x), f64::from(y)] * self.pitch;
        let staggered = |(column, y): (i32, i32)| {
            let x = 2 * column + y % 2;
            ([(x + y) / 2, (x - y) / 2], place(x, y))
        };
        let (across, down) = (self.circles.width as i32, self.circles.height as i32);
        [
            cells(across, down).map(|(x, y)| ([x, y], place(x, y))).collect(),
            cells(across, down).map(staggered).collect(),
            cells(down, across).map(staggered).collect(),
        ]
    }

    /// The set of the lattice's circles that forms the board. Clutter may extend a lattice, but unevenly. Where two
    /// sets are alike, the board is a larger one.
    fn place(&self, lattice: &BTreeMap<Site, usize>, circles: &[Ellipse]) -> Option<Vec<Mark>> {
        // The four turns, and their mirror images.
        let bases = [[1, 1], [1, -1], [-1, 1], [-1, -1]].map(|[a, b]| [[a, 0, 0, b], [0, a, b, 0]]).concat();
        let mut sets = BTreeMap::<Vec<Site>, Vec<Mark>>::new();
        for layout in self.layouts() {
            for ([a, b, c, d], [left, top]) in bases.iter().flat_map(|basis| lattice.keys().map(move |at| (basis, at)))
            {
                let mut sites = Vec::new();
                let marks = layout.iter().map(|&([x, y], place)| {
                    let site = [left + a * x + b * y, top + c * x + d * y];
                    sites.push(site);
                    Some((place, circles[*lattice.get(&site)?]))
                });
                if let Some(marks) = marks.collect() {
                    sites.sort_unstable();
                    sets.entry(sites).or_insert(marks);
                }
            }
        }
        let unevenness = |sites: &[Site]| {
            let neighbours = sites.iter().flat_map(|&[x, y]| [([x, y], [x + 1, y]), ([x, y], [x, y + 1])]);
            let neighbours = neighbours.filter(|(_, next)| sites.binary_search(next).is_ok());
            let lengths =
                neighbours.filter_map(|(a, b)| Some(step(&circles[lattice[&a]], &circles[lattice[&b]])?.norm()));
            let usual = median(lengths.clone());
            rms(lengths.map(|length| length / usual - 1.0))
        };
        let mut ranked: Vec<_> = sets.into_iter().map(|(sites, marks)| (unevenness(&sites), marks)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (least, marks) = ranked.pop()?;
        (least < 0.2 && ranked.last().is_none_or(|next| next.0 > 2.0 * least + 0.01)).then_some(marks)
    }
}

/// From one circle to another, in radii on the board.
fn step(from: &Ellipse, to: &Ellipse) -> Option<Point> {
    Some((from.shape + to.shape).try_inverse()? * (to.centre - from.centre) * 2.0)
}

/// The nearest circles of a like size, nearest first, each with the step to it.
fn steps_from(circles: &[Ellipse], from: usize) -> Vec<(usize, Point)> {
    const NEIGHBOURS: usize = 12;
    let here = circles[from];
    let alike = circles.iter().enumerate().filter(|(to, there)| *to != from && here.is_like(there));
    let steps = alike.filter_map(|(to, there)| Some((to, step(&here, there)?)));
    let mut steps: Vec<_> = steps.filter(|(_, step)| (3.0..1600.0).contains(&step.norm_squared())).collect();
    steps.sort_unstable_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()));
    steps.truncate(NEIGHBOURS);
    steps
}

/// The circles that a seed reaches by repeating the steps to its two nearest neighbours.
fn grow(steps: &[Vec<(usize, Point)>], seed: usize) -> Option<BTreeMap<Site, usize>> {
    let first = steps[seed].first()?.1;
    let second =
        steps[seed].iter().map(|step| step.1).find(|step| first.perp(step).abs() > 0.8 * first.norm() * step.norm())?;
    let (mut lattice, mut is_taken) = (BTreeMap::from([([0, 0], seed)]), vec![false; steps.len()]);
    is_taken[seed] = true;
    let mut queue = VecDeque::from([([0, 0], seed, [first, second])]);
    while let Some((site, circle, basis)) = queue.pop_front() {
        for (axis, way) in [(0, 1), (1, 1), (0, -1), (1, -1)] {
            let (mut site, mut basis, expected): (Site, _, _) = (site, basis, basis[axis] * f64::from(way));
            site[axis] += way;
            let miss = |step: &Point| (step - expected).norm_squared();
            let &(next, step) = steps[circle].iter().min_by(|a, b| miss(&a.1).total_cmp(&miss(&b.1)))?;
            if miss(&step) < 0.09 * expected.norm_squared() && !is_taken[next] && !lattice.contains_key(&site) {
                (basis[axis], is_taken[next]) = (step * f64::from(way), true);
                lattice.insert(site, next);
                queue.push_back((site, next, basis));
            }
        }
    }
    Some(lattice)
}
