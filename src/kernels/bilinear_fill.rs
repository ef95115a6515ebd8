//! The colours that a mosaic lacks, the twin of `shared/bilinear_fill.wgsl`.

use super::grid::{Neighbourly, Row};
use super::prelude::*;
use super::store::Encoder;

/// For one row's vectors from left to right.
pub struct BilinearFill<'a, S: Simd> {
    rows: [Row<'a>; 3],
    own: Neighbourly<S>,
    /// The sum of the rows above and below.
    across: Neighbourly<S>,
    pub is_green: Mask<S>,
    is_blue_row: bool,
    /// What turns each sum into a mean: for the row's own colour, green, and the other rows' colour.
    scales: [Floats<S>; 3],
}

impl<'a, S: Simd> BilinearFill<'a, S> {
    /// Takes the rows around row `y`.
    #[inline(always)]
    pub fn from(simd: S, rows: [Row<'a>; 3], x: usize, y: usize, red: u32) -> Self {
        let [before, first] = array!(|k < 2| Row::all_at(&rows, simd, x + LANES * k, -(LANES as isize)));
        let blue_row = (y ^ (red as usize >> 1)) & 1;
        let is_green = simd.parity(red as usize ^ blue_row ^ 1);
        let scales = [[0.5, 1.0], [1.0, 0.25], [0.5, 0.25]];
        Self {
            rows,
            own: Neighbourly::new(before[1], first[1]),
            across: Neighbourly::new(before[0] + before[2], first[0] + first[2]),
            is_green,
            is_blue_row: blue_row == 1,
            scales: array!(|k < 3| is_green.select(simd.float(scales[k][0]), simd.float(scales[k][1]))),
        }
    }

    #[inline(always)]
    pub fn at(&mut self, simd: S, x: usize) -> [Floats<S>; 3] {
        let next = Row::all_at(&self.rows, simd, x + LANES, 0);
        let [left, own, right] = self.own.advance(next[1]);
        let [across_left, across, across_right] = self.across.advance(next[0] + next[2]);
        let near = self.is_green.select(left + right, own) * self.scales[0];
        let green = self.is_green.select(own, left + right + across) * self.scales[1];
        let far = self.is_green.select(across, across_left + across_right) * self.scales[2];
        if self.is_blue_row { [far, green, near] } else { [near, green, far] }
    }

    /// Encodes the whole row.
    #[inline(always)]
    pub fn encode(mut self, simd: S, encoder: &mut Encoder, out: &mut [u8]) {
        let [red, green, blue] = &mut encoder.rows;
        for (index, ((red, green), blue)) in red.iter_mut().zip(green).zip(blue).enumerate() {
            let colours = self.at(simd, LANES * index);
            [red.0, green.0, blue.0] = array!(|channel < 3| colours[channel].to_array());
        }
        encoder.encode(out);
    }
}
