//! An array in Fortran order, read as if it were in C order.

use crate::Result;
use crate::io::bytes::{Bytes, copy_from};

/// Time is the fastest axis, so any frames take a pass over the whole array. This much is kept from each pass.
const WINDOW_BYTES: usize = 256 << 20;
const READ_BYTES: usize = 1 << 20;

pub struct Transposed {
    stored: Box<dyn Bytes>,
    shape: [u64; 3],
    element: usize,
    /// Whole slabs in C order, from the byte `start` on.
    window: Vec<u8>,
    start: u64,
}

impl Transposed {
    pub fn new(stored: Box<dyn Bytes>, shape: [u64; 3], element: usize) -> Self {
        Self { stored, shape, element, window: Vec::new(), start: 0 }
    }

    fn load_around(&mut self, offset: u64) -> Result<()> {
        let ([slabs, height, width], element) = (self.shape, self.element);
        let (pixels, slab_bytes) = ((height * width) as usize, (height * width) as usize * element);
        let most = (WINDOW_BYTES / slab_bytes).max(1) as u64;
        let first = offset / slab_bytes as u64 / most * most;
        let (count, series) = ((slabs - first).min(most) as usize, slabs as usize * element);
        (self.start, self.window) = (first * slab_bytes as u64, Vec::new());
        let mut window = vec![0; count * slab_bytes];
        let at_once = (READ_BYTES / series).max(1);
        for opening in (0..pixels).step_by(at_once) {
            let taken = at_once.min(pixels - opening);
            let stored = self.stored.take(
                opening as u64 * series as u64 + first * element as u64,
                (taken - 1) * series + count * element,
            )?;
            for (pixel, series) in (opening..).zip(stored.chunks(series)) {
                let at = (pixel % height as usize * width as usize + pixel / height as usize) * element;
                // Among spikes most bytes are zero, and the window is already.
                for (index, &byte) in series.iter().take(count * element).enumerate().filter(|(_, byte)| **byte != 0) {
                    window[(index >> element.ilog2()) * slab_bytes + at + (index & (element - 1))] = byte;
                }
            }
        }
        self.window = window;
        Ok(())
    }
}

impl Bytes for Transposed {
    fn len(&self) -> Option<u64> {
        Some(self.shape.iter().product::<u64>() * self.element as u64)
    }

    fn is_sequential(&self) -> bool {
        true
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < buffer.len() && Some(offset + done as u64) < self.len() {
            let at = offset + done as u64;
            if !(self.start..self.start + self.window.len() as u64).contains(&at) {
                self.load_around(at)?;
            }
            done += copy_from(&self.window, at - self.start, &mut buffer[done..]);
        }
        Ok(done)
    }
}
