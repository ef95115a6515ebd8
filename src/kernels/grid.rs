//! Planes: their shape, and reading them with mirrored edges.

use super::MIRROR_DEPTH;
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

    /// A buffer that starts with so many whole planes.
    pub fn ring(&self, depth: u32) -> Ring {
        Ring { first: 0, depth, plane: self.plane, skipped: 0 }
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

    pub(super) fn planes_mut<'a, T>(
        &self,
        data: &'a mut [T],
        count: u32,
    ) -> impl Iterator<Item = &'a mut [T]> + use<'a, T> {
        data.chunks_exact_mut(self.len()).take(count as usize)
    }

    pub(super) fn bands_mut<'a, T>(&self, data: &'a mut [T], count: u32, rows: [u32; 2]) -> Vec<&'a mut [T]> {
        self.ring(count).bands_mut(data, self, count, rows)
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
    pub(super) fn slot<'a, T>(&self, data: &'a [T], k: usize) -> &'a [T] {
        &data[self.start(k)..][..self.plane as usize]
    }

    /// The dispatch's first `count` planes.
    pub(super) fn slots_mut<'a, T>(&self, data: &'a mut [T], count: u32) -> Vec<&'a mut [T]> {
        let mut slots: Vec<_> = data.chunks_exact_mut(self.plane as usize).take(self.depth as usize).collect();
        slots.rotate_left(self.first as usize);
        slots.truncate(count as usize);
        slots
    }

    #[inline(always)]
    pub(super) fn row<'a, T>(&self, data: &'a [T], grid: &Grid, k: usize, y: usize) -> &'a [T] {
        let stride = grid.stride as usize;
        &data[self.start(k) + y * stride - self.skipped as usize..][..stride]
    }

    #[inline(always)]
    pub(super) fn plane<'a>(&self, data: &'a [f32], grid: &Grid, k: usize) -> Plane<'a> {
        Plane { data: self.slot(data, k), grid: *grid, skipped: self.skipped as usize }
    }

    /// The ring of a buffer that has the same band, and starts with the dispatch's plane 0.
    pub(super) fn unrolled(&self, depth: u32) -> Self {
        Self { first: 0, depth, ..*self }
    }

    /// Some rows of each of the dispatch's first `count` planes.
    pub(super) fn bands_mut<'a, T>(
        &self,
        data: &'a mut [T],
        grid: &Grid,
        count: u32,
        rows: [u32; 2],
    ) -> Vec<&'a mut [T]> {
        let [start, end] = rows.map(|row| (row * grid.stride - self.skipped) as usize);
        self.slots_mut(data, count).into_iter().map(|plane| &mut plane[start..end]).collect()
    }
}

/// Reflects about the edge pixel, which keeps a mosaic's pattern. The reflection stops after `MIRROR_DEPTH` pixels.
#[inline(always)]
pub fn mirror(i: isize, size: u32) -> usize {
    let (last, depth) = (size as isize - 1, MIRROR_DEPTH as isize);
    let i = i.max((-i).min(depth));
    i.min((2 * last - i).max(last - depth)).max(0) as usize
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
        Row { padded: &self.data[start..][..self.grid.stride as usize], width: self.grid.width as usize }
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
pub struct Row<'a> {
    padded: &'a [f32],
    width: usize,
}

impl Row<'_> {
    /// The same vector of several rows of one width, with one test for the edges.
    #[inline(always)]
    pub fn all_at<S: Simd, const N: usize>(rows: &[Self; N], simd: S, x: usize, dx: isize) -> [Floats<S>; N] {
        let (x, width) = (x as isize + dx, rows[0].width);
        if (x as usize) < width.saturating_sub(LANES - 1) {
            debug_assert!(rows.iter().all(|row| row.width == width));
            // SAFETY: the vector ends within `width`, and `Plane::row` makes no row shorter than its width.
            return array!(|k < N| Floats::load_array(simd, unsafe { rows[k].padded.as_ptr().add(x as usize).cast::<[f32; LANES]>().read() }));
        }
        std::hint::cold_path();
        let (last, start) = (width as i32 - 1, x.min(width as isize - LANES as isize).max(0));
        let i = simd.columns(0) + x as i32;
        let i = i.max((-i).min(MIRROR_DEPTH));
        let mirrored = i.min((-i + 2 * last).max(last - MIRROR_DEPTH)).max(0);
        array!(|k < N| permute(simd.floats(rows[k].padded, start as usize), mirrored - start as i32))
    }

    /// The vector at `x + dx`, mirrored. An edge takes no call, which would spill the caller's vectors.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, x: usize, dx: isize) -> Floats<S> {
        Self::all_at(&[*self], simd, x, dx)[0]
    }
}

/// Walks along a row, and gives each vector with its neighbours one pixel either side.
#[derive(Clone, Copy)]
pub struct Neighbourly<S: Simd> {
    before: Floats<S>,
    own: Floats<S>,
}

impl<S: Simd> Neighbourly<S> {
    /// Starts with the vectors at columns -16 and 0.
    #[inline(always)]
    pub fn new(before: Floats<S>, own: Floats<S>) -> Self {
        Self { before, own }
    }

    /// Takes the next vector, and gives the left neighbours, the pixels and the right neighbours of the one before.
    #[inline(always)]
    pub fn advance(&mut self, next: Floats<S>) -> [Floats<S>; 3] {
        let Self { before, own } = std::mem::replace(self, Self { before: self.own, own: next });
        [before.slide::<15>(own), own, own.slide::<1>(next)]
    }
}
