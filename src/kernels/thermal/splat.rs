//! Gaussian splatting.

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/splat");

/// A blob, ready to draw.
struct Stamp {
    blob: Blob,
    precision: Vec3,
    factor: f32,
    columns: std::ops::Range<usize>,
    rows: std::ops::Range<usize>,
}

impl Kernel for Splat {
    fn threads(&self) -> [u32; 3] {
        [self.grid.stride, self.grid.height.div_ceil(TILE) * 8, 1]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(1 + self.on_base)
    }

    fn tolerance(&self) -> Tolerance {
        // A residual is a small difference of large numbers.
        Tolerance { lanes: Lanes::F32, relative: 1e-4 }
    }

    fn run(&self, Slices { base, scene, blobs, dots, sum }: Slices) {
        let (now, Self { listed, sign, on_base, .. }) = (scene[0], *self);
        let span = match listed {
            LIVE | REFITTED => now,
            BORN => Scene { first: now.slot(now.count - now.born) as u32, count: now.born, ..now },
            count => Scene { count, ..Scene::default() },
        };
        let stride = self.grid.stride as usize;
        let mut bands = vec![Vec::new(); (self.grid.height as usize).div_ceil(PROFILE_ROWS)];
        let is_refitted = |blob: &Blob, was: &Blob| {
            blob.peak > 0.0 && (blob.place, blob.peak, blob.variance) != (was.place, was.peak, was.variance)
        };
        let slots = span.slots().filter(|&slot| listed != REFITTED || is_refitted(&blobs[slot], &dots[slot].expected));
        let slots: Vec<_> = slots.collect();
        let undone = slots.iter().take_while(|_| listed == REFITTED).map(|&slot| dots[slot].expected);
        let all = slots.iter().map(|&slot| blobs[slot]).chain(undone.map(|was| Blob { peak: -was.peak, ..was }));
        let stamps: Vec<_> = all.filter_map(|blob| self.stamp(blob)).collect();
        for stamp in &stamps {
            let touched = &mut bands[stamp.rows.start / PROFILE_ROWS..stamp.rows.end.div_ceil(PROFILE_ROWS)];
            touched.iter_mut().for_each(|band| band.push(stamp));
        }
        let (bands, floor) = (&bands, (-0.5 * REACH * REACH).exp());
        each_row!(self.grid.planes_mut(sum, 1), PROFILE_ROWS * stride, |simd, band, out| {
            let (out, top) = (&mut *out[0], band * PROFILE_ROWS);
            match on_base {
                _ if listed == BORN || listed == REFITTED => {}
                0 => out.fill(0.0),
                _ => out.copy_from_slice(&base[top * stride..][..out.len()]),
            }
            let (vectors, across, floor) = (out.as_chunks_mut::<LANES>().0, stride / LANES, simd.float(floor));
            for &&Stamp { blob, precision, factor, ref columns, ref rows } in &bands[band] {
                let (first, end) = (rows.start.max(top), rows.end.min(top + PROFILE_ROWS));
                let peak = simd.float(sign * blob.peak);
                for x in columns.clone().step_by(LANES) {
                    let dx = simd.columns(x).to_float::<Floats<_>>() - blob.place.x;
                    let mut profile = Profile::new(precision, factor, dx, first as f32 - blob.place.y);
                    for y in first - top..end - top {
                        let (heat, own) = ((profile.next_row() - floor).max(0.0), &mut vectors[y * across + x / LANES]);
                        *own = heat.mul_add(peak, simd.floats(own, 0)).to_array();
                    }
                }
            }
        });
    }
}

impl Splat {
    fn stamp(&self, blob: Blob) -> Option<Stamp> {
        let (low, high) = (blob.place - blob.reach(REACH) + 1.0, blob.place + blob.reach(REACH) + 1.0);
        let columns = low.x as usize / LANES * LANES..(high.x as usize).min(self.grid.stride as usize);
        let rows = low.y as usize..(high.y as usize).min(self.grid.height as usize);
        let precision = blob.precision();
        let shows = blob.peak != 0.0 && !columns.is_empty() && !rows.is_empty();
        shows.then(|| Stamp { blob, precision, factor: (-precision.y).exp(), columns, rows })
    }
}
