//! The recent past of a stream, on the device: one word a pixel for each 32 frames.

use super::Target;
use super::correction::Correction;
use crate::engine::{Buffer, Recorder};
use crate::frames::Run;
use crate::io::Recording;
use crate::kernels::spike::{accumulate, direct, interval, neighbours, pack};
use crate::kernels::{Band, Grid, PlaneRing};
use crate::{Engine, FrameLayout, Orientation, Result};

/// Frames in a word.
pub const WORD: i64 = 32;
/// Words that the search for a spike covers each way. Dark pixels fire once in 200 frames.
const SEARCH_WORDS: i64 = 8;

/// A way to tell each pixel's firing rate at a frame.
#[derive(Clone, Copy)]
pub enum Estimator {
    Interval,
    Window(u32),
}

impl Estimator {
    pub fn reach(self) -> i64 {
        match self {
            Self::Interval => SEARCH_WORDS * WORD,
            Self::Window(frames) => (frames / 2).into(),
        }
    }
}

/// The spikes either side of a word, for each band.
struct Search {
    word: Option<i64>,
    pairs: Vec<Buffer<u32>>,
}

/// The first word that a kernel reads for a run.
struct Start {
    word: i64,
    /// The run's first frame and the history's end, counted from that word.
    first: i32,
    end: i32,
    /// Of its search.
    place: usize,
}

pub struct History {
    grid: Grid,
    layout: FrameLayout,
    upload: Buffer<u32>,
    words: PlaneRing<u32>,
    /// Word w has place w modulo their number.
    searches: Vec<Search>,
    pub correction: Correction,
    /// Frames so far, skipped ones included.
    pub end: i64,
}

impl History {
    /// Keeps what is within `reach` frames of any one word, and the searches around so many words.
    pub fn new(
        engine: &Engine,
        layout: FrameLayout,
        reach: i64,
        searches: usize,
        correction: Correction,
    ) -> Result<Self> {
        let grid = Grid::new(layout.size);
        let words = PlaneRing::new(engine, grid, 2 * (reach as u32).div_ceil(WORD as u32) + 2, 1)?;
        let pairs =
            || words.bands.iter().map(|band| engine.buffer(2 * band.from(0).plane as usize)).collect::<Result<_>>();
        Ok(Self {
            upload: engine.buffer(layout.bytes() * WORD as usize / 4 + pack::SLACK)?,
            searches: (0..searches).map(|_| Ok(Search { word: None, pairs: pairs()? })).collect::<Result<_>>()?,
            end: 0,
            correction,
            grid,
            layout,
            words,
        })
    }

    /// Adds the stored frames of one word. Only a recording's last word may be short.
    pub fn append(&mut self, recorder: &mut Recorder, frames: &[u8]) {
        recorder.upload(&self.upload, frames);
        self.pack(recorder, (frames.len() / self.layout.bytes()) as u32);
    }

    /// Adds a recording's next word, and tells whether it was whole.
    pub fn read(&mut self, recorder: &mut Recorder, recording: &mut Recording) -> Result<bool> {
        let (mut pages, bytes) = (recorder.pages_for(&self.upload)?, self.layout.bytes());
        let frames = recording.read(self.end as u64, &mut pages[..WORD as usize * bytes])?;
        if frames > 0 {
            recorder.upload_pages(&self.upload, pages, frames * bytes);
            self.pack(recorder, frames as u32);
        }
        Ok(frames == WORD as usize)
    }

    fn pack(&mut self, recorder: &mut Recorder, count: u32) {
        let FrameLayout { row_bits, orientation, .. } = self.layout;
        for band in &self.words.bands {
            let pack = pack::Pack {
                grid: self.grid,
                ring: band.from(self.end / WORD),
                rows: band.stored_rows(),
                count,
                frame_bytes: self.layout.bytes() as u32,
                row_bits,
                flip: (orientation != Orientation::None).into(),
                mirror: (orientation == Orientation::Rotate180).into(),
            };
            recorder.run(pack, pack::Buffers { frames: &self.upload, words: &band.buffer });
            self.correction.apply_to_word(recorder, &band.buffer, pack.ring, pack.rows);
        }
        self.end += i64::from(count);
    }

    pub fn bands(&self) -> &[Band<u32>] {
        &self.words.bands
    }

    /// Each band of words, with the spikes either side of `word`.
    pub fn searched(
        &mut self,
        recorder: &mut Recorder,
        word: i64,
    ) -> impl Iterator<Item = (&Band<u32>, &Buffer<u32>)> + use<'_> {
        let place = self.search_around(recorder, word);
        self.words.bands.iter().zip(&self.searches[place].pairs)
    }

    fn search_around(&mut self, recorder: &mut Recorder, word: i64) -> usize {
        let place = word as usize % self.searches.len();
        if self.searches[place].word.replace(word) == Some(word) {
            return place;
        }
        let (behind, ahead) = (word.min(SEARCH_WORDS), ((self.end - 1) / WORD - word).min(SEARCH_WORDS));
        for (band, pairs) in self.words.bands.iter().zip(&self.searches[place].pairs) {
            let search = neighbours::Neighbours {
                grid: self.grid,
                ring: band.from(word - behind),
                rows: band.stored_rows(),
                behind: behind as u32,
                ahead: ahead as u32,
                end: (self.end - word * WORD).min((ahead + 1) * WORD) as i32,
            };
            recorder.run(search, neighbours::Buffers { words: &band.buffer, pairs });
        }
        place
    }

    /// Writes the rates at the frames of `run` to `target`, from its plane `first_plane` on.
    pub fn rates(
        &mut self,
        recorder: &mut Recorder,
        estimator: Estimator,
        run: Run,
        target: &PlaneRing<f32>,
        first_plane: i64,
    ) {
        for (done, run) in run.split(WORD) {
            let (Start { word, first, end, place }, count) = (self.start(recorder, estimator, run), run.count);
            for (index, band, rows) in self.words.feeding(target) {
                let (grid, source, step) = (self.grid, &self.words.bands[index], run.step as i32);
                let (words, rates) = (&source.buffer, &band.buffer);
                let (ring, out) = (source.from(word), band.from(first_plane + i64::from(done)));
                match estimator {
                    Estimator::Interval => {
                        let buffers = interval::Buffers { words, pairs: &self.searches[place].pairs[index], rates };
                        recorder.run(interval::Interval { grid, ring, out, rows, first, step, count }, buffers);
                    }
                    Estimator::Window(window) => {
                        let window = window as i32;
                        let mean = accumulate::Accumulate { grid, ring, out, rows, first, step, count, window, end };
                        recorder.run(mean, accumulate::Buffers { words, rates });
                    }
                }
                self.correction.apply_to_rates(recorder, rates, out, rows, count);
            }
        }
    }

    /// Whether [`History::images`] can be used. Planes of rates are needed to correct them, or to join bands.
    pub fn gives_images(&self) -> bool {
        !self.correction.is_calibrated && self.words.bands.len() == 1
    }

    /// Makes images of the rates at the frames of `run`.
    pub fn images(
        &mut self,
        recorder: &mut Recorder,
        estimator: Estimator,
        run: Run,
        target: Target,
        images: &Buffer<u32>,
    ) {
        let (Target { grid, display, .. }, red) = (target, target.cfa.red_site());
        let window = if let Estimator::Window(window) = estimator { window as i32 } else { 0 };
        for (first_image, run) in run.split(WORD) {
            let Start { word, first, end, place } = self.start(recorder, estimator, run);
            let (ring, step, count) = (self.words.bands[0].from(word), run.step as i32, run.count);
            recorder.run(
                direct::Direct { grid, ring, display, first, step, count, window, end, red, first_image },
                direct::Buffers { words: self.words.whole(), pairs: &self.searches[place].pairs[0], images },
            );
        }
    }

    /// Prepares a run that lies within one word.
    fn start(&mut self, recorder: &mut Recorder, estimator: Estimator, run: Run) -> Start {
        let (word, place) = match estimator {
            Estimator::Interval => (run.first / WORD, self.search_around(recorder, run.first / WORD)),
            Estimator::Window(_) => ((run.first - estimator.reach()).max(0) / WORD, 0),
        };
        let [first, end] = [run.first, self.end].map(|frame| (frame - word * WORD) as i32);
        Start { word, first, end, place }
    }
}
