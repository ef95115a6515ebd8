//! Frames that are pictures, decoded ahead of the reader on threads of their own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use rayon::prelude::*;

use super::page::Page;
use super::timeline::Timeline;
use super::{Loaded, Samples, Store, ThermalVideo};
use crate::Result;
use crate::error::{bad_input, require};

/// More would outrun the tracker.
const MOST_THREADS: usize = 8;
/// The most pixels that are decoded ahead.
const AHEAD_PIXELS: usize = 1 << 24;
/// Equal frames compress to equal lengths, but for a time stamp or the like.
const METADATA_BYTES: u64 = 32;

type Decoding = Receiver<Result<Samples, String>>;

pub struct Pictures {
    pages: Arc<[Page]>,
    /// Not the global pool, where a reader that waits could be the very thread that it waits for.
    pool: rayon::ThreadPool,
    ahead: usize,
    started: Vec<(u64, Decoding)>,
    /// A frame that was read, whose memory is quicker to fill than fresh pages.
    spare: Samples,
}

impl Pictures {
    /// `files` are those of the folder `path`, or that one file. The timeline holds where each has one page.
    pub fn open(path: &Path, files: &[PathBuf], timeline: Option<Timeline>) -> Result<ThermalVideo> {
        let pages: Vec<Page> = files.par_iter().flat_map_iter(|file| Page::all_in(file)).collect();
        let mut readable = pages.iter().filter_map(|page| Some((page, *page.facts.as_ref().ok()?)));
        let Some((first, facts)) = readable.next() else {
            let cause = pages[0].decode(Samples::default()).err().unwrap_or_default();
            return Err(bad_input!("{} {cause}", pages[0]));
        };
        for (page, other) in readable {
            require!(
                (other.size, other.depth) == (facts.size, facts.depth),
                "the frames differ in {}: {first} is {}, {}, and {page} is {}, {}; keep one video's frames apart from the rest",
                if other.size == facts.size { "depth" } else { "size" },
                facts.size,
                facts.depth,
                other.size,
                other.depth
            );
        }
        let form = match pages.len() {
            count if path.is_dir() => format!("folder of {count} pictures, {}", facts.depth),
            1 => format!("picture, {}", facts.depth),
            count => format!("TIFF of {count} pages, {}", facts.depth),
        };
        let threads = rayon::current_num_threads().min(MOST_THREADS);
        // A decoder that panics drops its sender, and that frame counts as corrupt.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop).build();
        let pool =
            pool.map_err(|cause| bad_input!("can't start threads to read {path:?}: {cause}; raise the limit on them"))?;
        let (ahead, timeline) = (
            (AHEAD_PIXELS / facts.size.pixels()).clamp(1, 2 * threads + 1),
            timeline.filter(|_| pages.len() == files.len()),
        );
        Ok(ThermalVideo::new(
            Self { pages: pages.into(), pool, ahead, started: Vec::new(), spare: Samples::default() },
            timeline,
            facts.size,
            form,
        ))
    }

    /// The decoding that is under way, or a new one.
    fn take_decoding(&mut self, index: u64) -> Decoding {
        if let Some(at) = self.started.iter().position(|(started, _)| *started == index) {
            return self.started.swap_remove(at).1;
        }
        let ((sender, decoding), pages, spare) = (channel(), self.pages.clone(), std::mem::take(&mut self.spare));
        self.pool.spawn_fifo(move || _ = sender.send(pages[index as usize].decode(spare)));
        decoding
    }

    fn is_as_long_as_the_last(&self, index: u64) -> bool {
        match (&self.pages[index as usize - 1].facts, &self.pages[index as usize].facts) {
            (Ok(last), Ok(this)) => last.stored_bytes.abs_diff(this.stored_bytes) <= METADATA_BYTES,
            _ => false,
        }
    }
}

impl Store for Pictures {
    fn length(&self) -> Option<u64> {
        Some(self.pages.len() as u64)
    }

    fn load(&mut self, index: u64, samples: &mut Samples) -> Result<Loaded> {
        let decoded = self.take_decoding(index).recv().unwrap_or_else(|_| Err("doesn't decode".into()));
        Ok(decoded
            .map(|decoded| self.spare = std::mem::replace(samples, decoded))
            .map_or_else(Loaded::Broken, |()| Loaded::Whole))
    }

    fn may_repeat(&mut self, index: u64) -> Result<bool> {
        Ok(self.is_as_long_as_the_last(index))
    }

    fn expect(&mut self, indices: &mut dyn Iterator<Item = u64>) {
        let indices: Vec<u64> = indices.take_while(|&index| index < self.pages.len() as u64).take(self.ahead).collect();
        let has_step = indices.array_windows().any(|[earlier, later]| earlier + 1 < *later);
        let mut started = Vec::new();
        for index in indices {
            // With a step, the skipped frame that this one may repeat is needed too.
            let needs_last = has_step && index > 0 && self.is_as_long_as_the_last(index);
            for index in index - u64::from(needs_last)..=index {
                started.push((index, self.take_decoding(index)));
            }
        }
        self.started = started;
    }

    fn name(&self, index: u64) -> String {
        self.pages[index as usize].to_string()
    }
}
