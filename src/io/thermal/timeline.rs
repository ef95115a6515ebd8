//! Which frame of the video each stored frame is, from the numbers of files or a camera's counter.

/// Over five minutes at 30 Hz. A longer jump is a new count, not a loss.
const LONGEST_GAP: i64 = 10_000;

pub struct Timeline {
    /// For each stored frame, its place in the video, and whether its count is that of the one before. The first is 0.
    places: Vec<(u64, bool)>,
}

impl Timeline {
    /// For counts that go up by about `step` from one frame to the next. There is at least one.
    pub fn new(counts: &[i64], step: i64) -> Self {
        let mut places = vec![(0, false)];
        // One garbled count must not shift all that follow, so frames are placed from the last that made sense.
        let mut trusted = 0;
        for (index, &count) in counts.iter().enumerate().skip(1) {
            let placed_from = |anchor: usize| {
                let frames = (count - counts[anchor] + step / 2) / step;
                (count > counts[anchor] && frames <= LONGEST_GAP).then(|| places[anchor].0 + frames as u64)
            };
            let placed = placed_from(trusted).or_else(|| placed_from(index - 1));
            if placed.is_some() {
                trusted = index;
            }
            places.push((placed.unwrap_or(0).max(places[index - 1].0 + 1), count == counts[index - 1]));
        }
        Self { places }
    }

    pub fn length(&self) -> u64 {
        self.places.last().map_or(0, |(frame, _)| frame + 1)
    }

    /// Where a frame is stored, unless it is missing.
    pub fn index_of(&self, frame: u64) -> Option<u64> {
        self.places.binary_search_by_key(&frame, |place| place.0).ok().map(|index| index as u64)
    }

    /// Whether the count stood still for this stored frame.
    pub fn is_stale(&self, index: u64) -> bool {
        self.places[index as usize].1
    }
}

/// From each count to the next.
pub fn differences(counts: &[i64]) -> impl Iterator<Item = i64> + Clone {
    counts.array_windows().map(|[earlier, later]| later - earlier)
}
