//! A tile of spikes as a network's input.

use crate::kernels::prelude::*;
use crate::kernels::spike::correct::correction_line;

shader!("nn/unpack");

impl Kernel for Unpack {
    fn threads(&self) -> [u32; 3] {
        [self.size[0], self.size[1], 1]
    }

    fn traffic(&self) -> usize {
        4 * (self.size[0] * self.size[1] * (self.frames + 2)) as usize
    }

    fn run(&self, Slices { words, corrections, tile }: Slices) {
        let Self { grid, ring, rows, origin: [left, top], size: [width, height], .. } = *self;
        let columns: &Vec<_> = &(0..width as i32).map(|x| mirror((left + x) as isize, grid.width)).collect();
        let frames = tile.chunks_exact_mut((width * height) as usize).take(self.frames as usize);
        each_row!(frames, width, let own = Vec::new(), let lines = Vec::new(), |_, y, out| {
            let y = mirror(top as isize + y as isize, grid.height);
            if !(rows[0]..rows[1]).contains(&(y as u32)) {
                continue;
            }
            lines.clear();
            lines.extend(columns.iter().map(|&x| match self.calibrated {
                0 => [1.0, 0.0],
                _ => correction_line(corrections[y * grid.stride as usize + x]),
            }));
            let mut word = None;
            for (after, out) in (self.first..).map(i32::abs).zip(out.iter_mut()) {
                let frame = after.min(2 * (self.end - 1) - after).max(0) as usize;
                if word.replace(frame / 32) != Some(frame / 32) {
                    let row = ring.row(words, &grid, frame / 32, y);
                    own.clear();
                    own.extend(columns.iter().map(|&x| row[x]));
                }
                for ((input, word), [scale, dark]) in out.iter_mut().zip(&own).zip(&lines) {
                    *input = ((word >> (frame % 32) & 1) as f32 - dark) * scale - USUAL_RATE;
                }
            }
        });
    }
}
