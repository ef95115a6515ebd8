//! A network's output as planes.

use crate::kernels::prelude::*;

shader!("nn/scatter");

impl Kernel for Scatter {
    fn threads(&self) -> [u32; 3] {
        [self.size[0], self.size[1], 1]
    }

    fn traffic(&self) -> usize {
        4 * (self.size[0] * self.size[1] * (self.channels * (2 + self.based) + self.scaled)) as usize
    }

    fn run(&self, Slices { tile, bases, planes }: Slices) {
        let Self { grid, origin: [left, top], size: [width, height], limits, .. } = *self;
        let [cell, depth, channels] = [self.cell, self.depth, self.channels].map(|length| length as usize);
        let within =
            |first: i32, count: u32, most: u32| [first, first + count as i32].map(|at| at.clamp(0, most as i32) as u32);
        let (columns, rows) = (within(left, width, grid.stride), within(top, height, grid.height));
        let offset = |at: usize| at / cell * depth + at % cell * channels;
        let offsets: &Vec<_> = &(columns[0]..columns[1]).map(|x| offset((x as i32 - left) as usize)).collect();
        each_row!(grid.bands_mut(planes, self.channels, rows), grid.stride, |_, y, out| {
            let (start, y) =
                ((rows[0] as usize + y) * grid.stride as usize, (rows[0] as i32 + y as i32 - top) as usize);
            let row = &tile[y / cell * (width as usize / cell) * depth + y % cell * cell * channels..];
            for (channel, out) in out.iter_mut().enumerate() {
                for (x, offset) in (columns[0] as usize..).zip(offsets) {
                    let base = |plane: usize| bases[plane * grid.len() + start + x];
                    let gain = if self.scaled != 0 { self.gain * base(channels) } else { self.gain };
                    let value = gain * row[offset + channel] + if self.based != 0 { base(channel) } else { 0.0 };
                    out[x] = value.max(limits.x).min(limits.y);
                }
            }
        });
    }
}
