// TFP: the mean of a pixel's bits in the window around a frame.
// Frames count from the start of the ring's plane 0. Windows stop there, and at `p.end`.
//!include scan

fn window_rate(pixel: u32, frame: i32) -> f32 {
    let opening = frame - p.window / 2;
    let start = max(opening, 0);
    let end = min(opening + p.window, p.end);
    var spikes = 0u;
    for (var word = start / 32; 32 * word < end; word++) {
        let inside = frames_below(end - 32 * word) & ~frames_below(start - 32 * word);
        spikes += countOneBits(words[in_ring(p.ring, u32(word), pixel)] & inside);
    }
    return f32(spikes) / f32(end - start);
}
