//! Host memory, for the CPU's buffers and for uploads. It is reused, as fresh pages cost more than a small job's work.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use memmap2::MmapMut;
use parking_lot::Mutex;

use crate::{Error, Result};

/// The most that an engine keeps for reuse.
const KEPT_BYTES: usize = 256 << 20;
const KEPT_BLOCKS: usize = 256;

/// Blocks that are no longer in use, the oldest first.
#[derive(Default)]
pub struct Pool(Mutex<VecDeque<MmapMut>>);

impl Pool {
    /// Aligned memory, with any content. New pages cost nothing until they are touched.
    pub fn take(self: &Arc<Self>, bytes: usize) -> Result<Pages> {
        let mut free = self.0.lock();
        let used = free.iter().rposition(|block| block.len() == bytes).and_then(|index| free.remove(index));
        drop(free);
        let block = used.map_or_else(|| fresh(bytes), Ok).map_err(|cause| {
            Error::Device(format!("can't allocate {bytes} bytes: {cause}; free memory or lower the batch size"))
        })?;
        Ok(Pages { block: Some(block), pool: self.clone() })
    }

    fn keep(&self, block: MmapMut) {
        if block.len() > KEPT_BYTES {
            return;
        }
        let mut free = self.0.lock();
        free.push_back(block);
        while free.len() > KEPT_BLOCKS || free.iter().map(|block| block.len()).sum::<usize>() > KEPT_BYTES {
            free.pop_front();
        }
    }
}

fn fresh(bytes: usize) -> std::io::Result<MmapMut> {
    let block = MmapMut::map_anon(bytes)?;
    // Only a hint: huge pages save most page faults and TLB misses.
    #[cfg(target_os = "linux")]
    let _ = block.advise(memmap2::Advice::HugePage);
    Ok(block)
}

/// A block that returns to its pool when it is dropped.
pub struct Pages {
    block: Option<MmapMut>,
    pool: Arc<Pool>,
}

impl Deref for Pages {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.block.as_deref().unwrap_or_default()
    }
}

impl DerefMut for Pages {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.block.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            self.pool.keep(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_reused_until_newer_ones_fill_the_pool() {
        let pool = Arc::new(Pool::default());
        pool.take(100).unwrap()[0] = 7;
        assert_eq!(pool.take(101).unwrap()[0], 0);
        assert_eq!(pool.take(100).unwrap()[0], 7);
        drop(pool.take(KEPT_BYTES).unwrap());
        assert_eq!(pool.take(100).unwrap()[0], 0);
    }
}
