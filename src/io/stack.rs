//! `.npy` files that grow along their first axis.

use std::io::{Seek, Write};
use std::marker::PhantomData;
use std::path::Path;

use npyz::{AutoSerialize, WriterBuilder};

use super::Draft;
use crate::{Result, Size};

/// Images of one shape, on their way into a `.npy` file. It gets its name only once it is whole.
pub struct NpyStack<Sample> {
    draft: Draft,
    /// The images so far, then one image's shape.
    shape: Vec<u64>,
    sample: PhantomData<Sample>,
}

impl<Sample: AutoSerialize> NpyStack<Sample> {
    /// Starts an array of `(n, H, W)`, or of `(n, H, W, channels)` for more than one channel.
    pub fn create(path: &Path, size: Size, channels: u32) -> Result<Self> {
        let mut shape = vec![0, size.height.into(), size.width.into()];
        shape.extend((channels > 1).then_some(u64::from(channels)));
        let mut stack = Self { draft: Draft::new(path)?, shape, sample: PhantomData };
        stack.write_header().map(|()| stack)
    }

    /// Adds the bytes of one image.
    pub fn push(&mut self, image: &[u8]) -> Result<()> {
        self.shape[0] += 1;
        self.draft.append(image)
    }

    /// Completes the file.
    pub fn finish(mut self) -> Result<()> {
        self.write_header()?;
        self.draft.commit()
    }

    /// Headers are padded to 64 bytes, and every one of ours comes to 128, so the count can be filled in last.
    fn write_header(&mut self) -> Result<()> {
        self.draft.edit(|file| {
            let mut header = Vec::new();
            let options = npyz::WriteOptions::new_header_only().dtype(Sample::default_dtype());
            options.shape(&self.shape).writer(&mut header).write_header_only()?;
            assert_eq!(header.len(), 128);
            file.rewind().and_then(|()| file.write_all(&header))
        })
    }
}
