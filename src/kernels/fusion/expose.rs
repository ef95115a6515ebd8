//! The second half of demosaicing.

use super::tile::pack;
use crate::kernels::bilinear_fill::BilinearFill;
use crate::kernels::prelude::*;

shader!("fusion/expose");

impl Kernel for Expose {
    fn threads(&self) -> [u32; 3] {
        [self.grid.stride, self.rows[1] - self.rows[0], self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, self.count * if self.channels == 1 { 2 } else { 3 })
    }

    fn tolerance(&self) -> Tolerance {
        super::tile::tolerance(self.channels)
    }

    fn run(&self, Slices { sensed: mosaics, mosaic: hues, exposures }: Slices) {
        let Self { grid, rows, red, channels, .. } = self;
        each_row!(self.out.bands_mut(exposures, grid, self.count, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            for (k, out) in out.iter_mut().enumerate() {
                let mosaic = grid.plane(mosaics, k);
                if *channels == 1 {
                    for x in grid.vectors() {
                        store(out, x, pack([mosaic.stored(simd, x, y); 3], 1));
                    }
                    continue;
                }
                let hues = grid.plane(hues, k);
                let mut fill = BilinearFill::from(simd, hues.rows_around(y), 0, y, *red);
                for x in grid.vectors() {
                    let (own, [to_red, _, to_blue]) = (mosaic.stored(simd, x, y), fill.at(simd, x));
                    let green = fill.is_green.select(own, own + hues.stored(simd, x, y));
                    store(out, x, pack([green - to_red, green, green - to_blue], 3));
                }
            }
        });
    }
}
