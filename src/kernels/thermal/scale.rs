//! Range scaling.

use crate::kernels::prelude::*;

shader!("thermal/scale");

impl Kernel for Scale {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(if self.floats != 0 { 4 } else { 3 }) / 2
    }

    fn run(&self, Slices { samples, counts }: Slices) {
        match self.floats {
            0 => self.scale::<u16>(bytemuck::cast_slice(samples), counts),
            _ => self.scale::<f32>(bytemuck::cast_slice(samples), counts),
        }
    }
}

impl Scale {
    fn scale<T: Copy + Sync + Into<f32>>(&self, samples: &[T], counts: &mut [f32]) {
        let Self { grid, ambient, gain, .. } = *self;
        let width = grid.width as usize;
        each_row!(grid.planes_mut(counts, 1), grid.stride, |_, y, out| {
            let (row, padding) = out[0].split_at_mut(width);
            for (count, &sample) in row.iter_mut().zip(&samples[y * width..]) {
                *count = ((sample.into() - ambient) * gain).clamp(-LARGEST, LARGEST);
            }
            padding.fill(0.0);
        });
    }
}
