//! A ring of planes in time, cut into bands of rows where it is too large for one buffer.

use std::ops::Range;

use bytemuck::Pod;

use super::{Grid, Ring};
use crate::engine::Buffer;
use crate::{Engine, Error, Result};

pub struct Band<T> {
    pub buffer: Buffer<T>,
    /// The rows that kernels reading this band compute. Each row has one owner.
    owned: Range<u32>,
    /// Those and their margin, which kernels writing this band fill.
    stored: Range<u32>,
    stride: u32,
    depth: u32,
}

impl<T: Pod> Band<T> {
    /// A ring in one buffer, with so many `planes` in each slot.
    pub fn whole(engine: &Engine, grid: Grid, planes: u32, depth: u32) -> Result<Self> {
        let (buffer, rows) = (engine.buffer((planes * depth) as usize * grid.len())?, 0..planes * grid.height);
        Ok(Self { buffer, owned: rows.clone(), stored: rows, stride: grid.stride, depth })
    }
}

impl<T> Band<T> {
    pub fn stored_rows(&self) -> [u32; 2] {
        [self.stored.start, self.stored.end]
    }

    /// The view whose plane 0 is plane `index` of the stream.
    pub fn from(&self, index: i64) -> Ring {
        Ring {
            first: index.rem_euclid(self.depth.into()) as u32,
            depth: self.depth,
            plane: self.stored.len() as u32 * self.stride,
            skipped: self.stored.start * self.stride,
        }
    }

    pub fn rows(&self) -> [u32; 2] {
        [self.owned.start, self.owned.end]
    }
}

pub struct PlaneRing<T> {
    pub bands: Vec<Band<T>>,
}

impl<T: Pod> PlaneRing<T> {
    /// Keeps the last `depth` planes. A kernel may read `margin` rows either side of those that it computes.
    pub fn new(engine: &Engine, grid: Grid, depth: u32, margin: u32) -> Result<Self> {
        let fitting = engine.buffer_limit() / (size_of::<T>() * grid.stride as usize * depth as usize);
        // Tiles of four rows stay within one band.
        let height = if fitting >= grid.height as usize {
            grid.height
        } else {
            (fitting as u32).saturating_sub(2 * margin) & !3
        };
        if height == 0 {
            return Err(Error::Device(format!(
                "{depth} rows of {} pixels, {} times over, don't fit a buffer of {engine}; \
                 use a shorter window or another back end",
                grid.width,
                2 * margin + 4
            )));
        }
        let band = |top: u32| {
            let owned = top..(top + height).min(grid.height);
            let stored = top.saturating_sub(margin)..(owned.end + margin).min(grid.height);
            let buffer = engine.buffer(stored.len() * grid.stride as usize * depth as usize)?;
            Ok(Band { buffer, owned, stored, stride: grid.stride, depth })
        };
        Ok(Self { bands: (0..grid.height).step_by(height as usize).map(band).collect::<Result<_>>()? })
    }

    /// Each band of this ring with each band of `target` that it supplies, and the rows in question.
    pub fn feeding<'a, U>(
        &'a self,
        target: &'a PlaneRing<U>,
    ) -> impl Iterator<Item = (usize, &'a Band<U>, [u32; 2])> + use<'a, T, U> {
        self.bands.iter().enumerate().flat_map(|(index, source)| {
            target.bands.iter().filter_map(move |band| {
                let rows = [source.owned.start.max(band.stored.start), source.owned.end.min(band.stored.end)];
                (rows[0] < rows[1]).then_some((index, band, rows))
            })
        })
    }

    /// The one buffer of a ring that was sized to fit.
    pub fn whole(&self) -> &Buffer<T> {
        assert_eq!(self.bands.len(), 1, "the batch size keeps this ring in one buffer");
        &self.bands[0].buffer
    }
}
