//! Planes: their shape, and reading them with mirrored edges.

use super::prelude::*;
use crate::Size;

impl Grid {
    pub fn new(Size { width, height }: Size) -> Self {
        let stride = width.next_multiple_of(LANES as u32);
        Self { width, height, stride, plane: stride * height }
    }

    /// The grid with one element for each `factor` x `factor` of these.
    pub fn shrunk(&self, factor: u32) -> Self {
        Self::new(Size { width: self.width.div_ceil(factor), height: self.height.div_ceil(factor) })
    }

    /// Elements in a plane.
    pub fn len(&self) -> usize {
        self.plane as usize
    }

    /// Lays tight rows out with this grid's padding.
    pub fn pad<T: Copy + Default>(&self, tight: &[T]) -> Vec<T> {
        let mut padded = Vec::with_capacity(self.len());
        for row in tight.chunks_exact(self.width as usize) {
            padded.extend(row);
            padded.extend(std::iter::repeat_n(T::default(), (self.stride - self.width) as usize));
        }
        padded
    }

    pub fn unpad<T: Copy>(&self, padded: &[T]) -> Vec<T> {
        padded.chunks_exact(self.stride as usize).flat_map(|row| &row[..self.width as usize]).copied().collect()
    }

    /// A thread for each element.
    pub(super) fn threads(&self) -> [u32; 3] {
        [self.stride, self.height, 1]
    }

    /// A thread for each element of some rows.
    pub(super) fn band_threads(&self, rows: [u32; 2]) -> [u32; 3] {
        [self.stride, rows[1] - rows[0], 1]
    }

    /// The size of so many planes of 32-bit elements.
    pub(super) fn bytes(&self, planes: u32) -> usize {
        4 * self.len() * planes as usize
    }

    pub(super) fn band_bytes(&self, rows: [u32; 2], planes: u32) -> usize {
        4 * (self.stride * (rows[1] - rows[0])) as usize * planes as usize
    }

    /// The first column of each vector in a row.
    #[inline(always)]
    pub(super) fn vectors(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.stride as usize / LANES).map(|vector| vector * LANES)
    }

    #[inline(always)]
    pub(super) fn plane<'a>(&self, data: &'a [f32], index: usize) -> Plane<'a> {
        Plane { data: &data[index * self.len()..][..self.len()], grid: *self, skipped: 0 }
    }

    pub(super) fn planes_mut<'a, T>(&self, data: &'a mut [T], count: u32) -> impl Iterator<Item = &'a mut [T]> + use<'a, T> {
        data.chunks_exact_mut(self.len()).take(count as usize)
    }

    pub(super) fn bands_mut<'a, T>(&self, data: &'a mut [T], count: u32, rows: [u32; 2]) -> Vec<&'a mut [T]> {
        Ring { first: 0, depth: count, plane: self.plane, skipped: 0 }.bands_mut(data, self, count, rows)
    }
}

impl Ring {
    /// Where the dispatch's plane `k` starts.
    #[inline(always)]
    fn start(&self, k: usize) -> usize {
        let slot = self.first as usize + k;
        (if slot >= self.depth as usize { slot - self.depth as usize } else { slot }) * self.plane as usize
    }

    #[inline(always)]
    pub(super) fn row<'a, T>(&self, data: &'a [T], grid: &Grid, k: usize, y: usize) -> &'a [T] {
        let stride = grid.stride as usize;
        &data[self.start(k) + y * stride - self.skipped as usize..][..stride]
    }

    #[inline(always)]
    pub(super) fn plane<'a>(&self, data: &'a [f32], grid: &Grid, k: usize) -> Plane<'a> {
        Plane { data: &data[self.start(k)..][..self.plane as usize], grid: *grid, skipped: self.skipped as usize }
    }

    /// The ring of a buffer that has the same band, and starts with the dispatch's plane 0.
    pub(super) fn unrolled(&self, depth: u32) -> Self {
        Self { first: 0, depth, ..*self }
    }

    /// Some rows of each of the dispatch's first `count` planes.
    pub(super) fn bands_mut<'a, T>(&self, data: &'a mut [T], grid: &Grid, count: u32, rows: [u32; 2]) -> Vec<&'a mut [T]> {
        let [start, end] = rows.map(|row| (row * grid.stride - self.skipped) as usize);
        let slots = data.chunks_exact_mut(self.plane as usize).take(self.depth as usize);
        let mut bands: Vec<_> = slots.map(|plane| &mut plane[start..end]).collect();
        bands.rotate_left(self.first as usize);
        bands.truncate(count as usize);
        bands
    }
}

/// Reflects about the edge pixel, which keeps a mosaic's pattern.
#[inline(always)]
pub fn mirror(i: isize, size: u32) -> usize {
    i.abs().min(2 * size as isize - 2 - i).max(0) as usize
}

/// A plane, or a band of one that lacks the first `skipped` elements.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub data: &'a [f32],
    pub grid: Grid,
    pub skipped: usize,
}

impl<'a> Plane<'a> {
    /// Row `y + dy`, mirrored.
    #[inline(always)]
    pub fn row(&self, y: usize, dy: isize) -> Row<'a> {
        let start = mirror(y as isize + dy, self.grid.height) * self.grid.stride as usize - self.skipped;
        Row(&self.data[start..][..self.grid.width as usize])
    }

    /// The row above, row `y` and the row below.
    #[inline(always)]
    pub fn rows_around(&self, y: usize) -> [Row<'a>; 3] {
        [self.row(y, -1), self.row(y, 0), self.row(y, 1)]
    }

    /// The vector at a place, as it is stored: padding isn't mirrored.
    #[inline(always)]
    pub fn stored<S: Simd>(&self, simd: S, x: usize, y: usize) -> Floats<S> {
        simd.floats(self.data, y * self.grid.stride as usize + x - self.skipped)
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a>(&'a [f32]);

impl Row<'_> {
    /// `N` pixels from `x` on, mirrored.
    #[inline(always)]
    pub fn run<const N: usize>(&self, x: isize) -> [f32; N] {
        match self.0.get(x as usize..).and_then(<[f32]>::first_chunk) {
            Some(inside) => *inside,
            None => self.mirrored_run(x),
        }
    }

    #[cold]
    #[inline(never)]
    fn mirrored_run<const N: usize>(&self, x: isize) -> [f32; N] {
        std::array::from_fn(|lane| self.0[mirror(x + lane as isize, self.0.len() as u32)])
    }

    /// The vector at `x + dx`, mirrored.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, x: usize, dx: isize) -> Floats<S> {
        let x = x as isize + dx;
        match self.0.get(x as usize..).and_then(<[f32]>::first_chunk) {
            Some(inside) => Floats::load_array_ref(simd, inside),
            None => Floats::load_array(simd, self.mirrored_run(x)),
        }
    }
}
