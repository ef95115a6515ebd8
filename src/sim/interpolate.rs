//! Frames between those of a video, along its motion.

use std::sync::Arc;

use fearless_simd::prelude::*;
use image::DynamicImage;

use super::bicubic::Bicubic;
use super::view::{Row, View, view_of};
use crate::kernels::vector::{Floats, Ints, LANES, Vectors, array, store, vectorised};
use crate::{Engine, FlowField, Result, Size, flow_between};

/// A frame, and its flow to the other.
struct End {
    frame: Bicubic,
    flow: FlowField,
}

/// The view at a time between two frames.
#[derive(Clone)]
pub struct Between {
    ends: Arc<[End; 2]>,
    /// From 0, the first frame, to 1, the second.
    time: f32,
}

impl Between {
    /// Estimates both flows.
    pub fn new(engine: &Engine, first: &DynamicImage, second: &DynamicImage) -> Result<Self> {
        let end = |own: &DynamicImage, other| {
            Result::<_>::Ok(End {
                frame: Bicubic::new(&*view_of(own.clone())),
                flow: flow_between(engine, own, other)?,
            })
        };
        Ok(Self { ends: Arc::new([end(first, second)?, end(second, first)?]), time: 0.0 })
    }

    pub fn at(&self, time: f32) -> Self {
        Self { time, ..self.clone() }
    }
}

impl View for Between {
    fn size(&self) -> Size {
        self.ends[0].frame.size
    }

    fn draw(&self, y: u32, row: &mut Row) {
        vectorised!(simd => {
            for x in (0..self.size().width as usize).step_by(LANES) {
                let pixels = [simd.columns(x).to_float(), simd.float(y as f32)];
                let [(first, early), (second, late)] =
                    array!(|end < 2| self.ends[end].source(simd, [self.time, 1.0 - self.time][end], pixels));
                let share = late / (early + late);
                for (channel, row) in row.iter_mut().enumerate() {
                    store(row, x, first[channel] + share * (second[channel] - first[channel]));
                }
            }
        })
    }
}

impl End {
    /// The flow at the nearest pixels.
    #[inline(always)]
    fn flow_at<S: Simd>(&self, simd: S, place: [Floats<S>; 2]) -> [Floats<S>; 2] {
        let sides = [self.flow.size.width as i32, self.flow.size.height as i32];
        let [x, y] = array!(|axis < 2| (place[axis] + 0.5).to_int::<Ints<S>>().max(0).min(sides[axis] - 1));
        let pixels = y * sides[0] + x;
        // Neighbours mostly move by the same whole pixels, and then need no gather.
        let pairs = match self.flow.motion[pixels[0] as usize..].first_chunk() {
            Some(run) if pixels.simd_eq(simd.columns(pixels[0] as usize)).all_true() => *run,
            _ => array!(|lane < LANES| self.flow.motion[pixels[lane] as usize]),
        };
        simd.floats(pairs.as_flattened(), 0).deinterleave(simd.floats(pairs.as_flattened(), LANES)).into()
    }

    /// The colours that reach these pixels after `elapsed` of the flow, and how far to trust them.
    #[inline(always)]
    fn source<S: Simd>(&self, simd: S, elapsed: f32, pixels: [Floats<S>; 2]) -> ([Floats<S>; 3], Floats<S>) {
        // A flow is known where it starts, so search for the start that lands here.
        let mut start = pixels;
        for _ in 0..2 {
            let motion = self.flow_at(simd, start);
            start = array!(|axis < 2| pixels[axis] - motion[axis] * elapsed);
        }
        let (motion, sides) = (self.flow_at(simd, start), [self.flow.size.width as f32, self.flow.size.height as f32]);
        let [dx, dy] = array!(|axis < 2| start[axis] + motion[axis] * elapsed - pixels[axis]);
        let [across, down] = array!(|axis < 2| start[axis].simd_ge(-0.5) & start[axis].simd_lt(sides[axis] - 0.5));
        let trust = (across & down).select(simd.float(1.0) / (dx * dx + dy * dy + 1.0), simd.float(1e-3));
        (self.frame.sample(simd, start), trust * (1.0 - elapsed) + 1e-9)
    }
}
