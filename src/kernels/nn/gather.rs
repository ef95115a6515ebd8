//! A tile of planes as a network's input.

use crate::kernels::prelude::*;

shader!("nn/gather");

impl Kernel for Gather {
    fn threads(&self) -> [u32; 3] {
        [self.size[0], self.size[1], self.frames]
    }

    fn traffic(&self) -> usize {
        8 * (self.size[0] * self.size[1] * self.frames * self.channels) as usize
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::EXACT
    }

    fn run(&self, Slices { planes, tile }: Slices) {
        let (Self { grid, origin: [left, top], size: [width, height], .. }, channels) = (*self, self.channels as usize);
        let columns: &Vec<_> = &(0..width as i32).map(|x| mirror((left + x) as isize, grid.width)).collect();
        each_row!(
            [&mut tile[..(self.frames * width * height) as usize * channels]],
            width as usize * channels,
            |_, y, out| {
                let (frame, y) =
                    (y / height as usize, mirror(top as isize + (y % height as usize) as isize, grid.height));
                for channel in 0..channels {
                    let row = &planes[(frame * channels + channel) * grid.len() + y * grid.stride as usize..];
                    for (place, &x) in out[0].chunks_exact_mut(channels).zip(columns) {
                        place[channel] = row[x];
                    }
                }
            }
        );
    }
}
