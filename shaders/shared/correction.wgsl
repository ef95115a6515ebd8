// A pixel's calibration in one word: the inverse of its gain in the low half, and its dark rate in the high.

const SCALE_ONE: f32 = 8191.0;
const DARK_ONE: f32 = 65535.0;

// The scale and the dark rate.
fn correction_line(correction: u32) -> vec2f {
    return vec2f(f32(correction & 0xffffu) / SCALE_ONE, f32(correction >> 16u) / DARK_ONE);
}

fn corrected(rate: f32, correction: u32) -> f32 {
    let line = correction_line(correction);
    return max(rate - line.y, 0.0) * line.x;
}
