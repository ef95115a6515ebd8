//! An array in Fortran order, read as if it were in C order.

use crate::Result;
use crate::io::bytes::{Bytes, copy_from};

/// Time is the fastest axis, so any frames take a pass over the whole array. This much is kept from each pass.
const WINDOW_BYTES: usize = 256 << 20;
const READ_BYTES: usize = 1 << 18;
/// Columns that are turned together, so that each write fills much of a cache line.
const COLUMNS: usize = 32;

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
        let ([slabs, height, width], element) = (self.shape.map(|length| length as usize), self.element);
        let (slab_bytes, series) = (height * width * element, slabs * element);
        let most = (WINDOW_BYTES / slab_bytes).max(1);
        let first = offset as usize / slab_bytes / most * most;
        let kept = (slabs - first).min(most) * element;
        // It stays empty if a read fails.
        let mut window = std::mem::take(&mut self.window);
        window.resize(height * width * kept, 0);
        let (at_once, mut columns, mut stored) = ((READ_BYTES / series).max(1), Vec::new(), Vec::new());
        for left in (0..width).step_by(COLUMNS) {
            let pixels = left * height..(left + COLUMNS).min(width) * height;
            columns.clear();
            for pixel in pixels.clone().step_by(at_once) {
                stored.resize((at_once.min(pixels.end - pixel) - 1) * series + kept, 0);
                self.stored.read_at((pixel * series + first * element) as u64, &mut stored)?;
                stored.chunks(series).for_each(|series| columns.extend(&series[..kept]));
            }
            let turn = [turn::<1>, turn::<2>, turn::<4>, turn::<8>][element.ilog2() as usize];
            turn(&columns, &mut window, [kept / element, height, width], left);
        }
        (self.start, self.window) = ((first * slab_bytes) as u64, window);
        Ok(())
    }
}

/// Copies whole columns in Fortran order into an array in C order, from its column `left` on.
fn turn<const ELEMENT: usize>(columns: &[u8], array: &mut [u8], [slabs, height, width]: [usize; 3], left: usize) {
    let (columns, array) = (columns.as_chunks::<ELEMENT>().0, array.as_chunks_mut::<ELEMENT>().0);
    let count = columns.len() / (slabs * height);
    for y in 0..height {
        for slab in 0..slabs {
            let row = &mut array[(slab * height + y) * width + left..][..count];
            for (x, element) in row.iter_mut().enumerate() {
                *element = columns[(x * height + y) * slabs + slab];
            }
        }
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
