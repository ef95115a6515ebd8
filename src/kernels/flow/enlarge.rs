//! A flow brought to full size.

use crate::kernels::prelude::*;

shader!("flow/enlarge");

impl Kernel for Enlarge {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.source.bytes(2) + self.grid.bytes(4 - 2 * self.fresh)
    }

    fn run(&self, Slices { small, flow }: Slices) {
        let Self { grid, source, .. } = self;
        let locate = |pixel: usize, size: u32| {
            let point = ((pixel as f32 + 0.5) / self.factor - 0.5).clamp(0.0, size as f32 - 1.0);
            (point as usize, (point as usize + 1).min(size as usize - 1), point.fract())
        };
        let columns: &Vec<_> = &(0..grid.stride as usize).map(|x| locate(x, source.width)).collect();
        each_row!(grid.planes_mut(flow, 2), grid.stride, |simd, y, out| {
            let (above, below, down) = locate(y, source.height);
            let mut between = vec![0.0; source.stride as usize];
            for (axis, out) in out.iter_mut().enumerate() {
                let small = source.plane(small, axis);
                for x in source.vectors() {
                    let motion = mix(small.stored(simd, x, above), small.stored(simd, x, below), simd.float(down));
                    store(&mut between, x, motion * (self.factor * self.share));
                }
                for (out, &(left, right, along)) in out.iter_mut().zip(columns) {
                    let so_far = if self.fresh != 0 { 0.0 } else { *out };
                    *out = so_far + between[left] + (between[right] - between[left]) * along;
                }
            }
        });
    }
}
