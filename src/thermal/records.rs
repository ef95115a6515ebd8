//! What goes into tracking, and what comes out. The centre of the top-left pixel is (0, 0).

/// Where and when the laser aimed: a row of the projection log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aim {
    /// In frames. A dot at 4.25 is first seen in frame 5.
    pub time: f64,
    /// In pixels.
    pub place: [f32; 2],
}

/// A dot in one frame: a row of `tracks.csv`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    /// Counted from 0, in the order in which dots were found.
    pub track: u64,
    /// The frame's index in the video.
    pub frame: u64,
    /// The centre of the dot's blob, in pixels.
    pub place: [f32; 2],
    /// The correlation of the 15x15 patch about the dot with the track's first patch.
    pub zncc: f32,
}
