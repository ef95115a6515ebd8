//! Frames between those of a video, along its motion.

use image::{DynamicImage, Rgb32FImage, Rgba32FImage};
use rayon::prelude::*;

use super::moving_photo::sample;
use crate::{Engine, FlowField, Result, flow_between};

/// Two frames, and the flow from each to the other.
pub struct Between {
    frames: [Rgba32FImage; 2],
    flows: [FlowField; 2],
}

impl Between {
    /// Estimates both flows.
    pub fn new(engine: &Engine, first: &DynamicImage, second: &DynamicImage) -> Result<Self> {
        let flows = [flow_between(engine, first, second)?, flow_between(engine, second, first)?];
        Ok(Self { frames: [first.to_rgba32f(), second.to_rgba32f()], flows })
    }

    /// The view at a time from 0, the first frame, to 1, the second.
    pub fn at(&self, time: f32) -> Rgb32FImage {
        let (width, height) = self.frames[0].dimensions();
        let mut view = Rgb32FImage::new(width, height);
        view.par_chunks_exact_mut(3 * width as usize).enumerate().for_each(|(y, row)| {
            for (x, pixel) in row.chunks_exact_mut(3).enumerate() {
                let [(first, early), (second, late)] = [self.source(0, time, x, y), self.source(1, 1.0 - time, x, y)];
                let share = late / (early + late);
                pixel
                    .iter_mut()
                    .zip(first.into_iter().zip(second))
                    .for_each(|(value, (first, second))| *value = first + share * (second - first));
            }
        });
        view
    }

    /// The colour in one frame that reaches a pixel after `elapsed` of its flow, and how far to trust it.
    fn source(&self, frame: usize, elapsed: f32, x: usize, y: usize) -> ([f32; 4], f32) {
        let (width, height) = self.frames[frame].dimensions();
        let flow_at = |frame: usize, [x, y]: [f32; 2]| {
            let [x, y] = [((x + 0.5) as u32).min(width - 1), ((y + 0.5) as u32).min(height - 1)];
            self.flows[frame].motion[(y * width + x) as usize]
        };
        // A flow is known where it starts, so search for the start that lands here.
        let mut start = [x as f32, y as f32];
        for _ in 0..2 {
            let [dx, dy] = flow_at(frame, start);
            start = [x as f32 - elapsed * dx, y as f32 - elapsed * dy];
        }
        let [dx, dy] = flow_at(frame, start);
        let missed = (start[0] + elapsed * dx - x as f32).powi(2) + (start[1] + elapsed * dy - y as f32).powi(2);
        let inside = (-0.5..width as f32 - 0.5).contains(&start[0]) && (-0.5..height as f32 - 0.5).contains(&start[1]);
        let trust = if inside { 1.0 / (1.0 + missed) } else { 1e-3 };
        (sample(&self.frames[frame], start[0], start[1]), (1.0 - elapsed) * trust + 1e-9)
    }
}
