// A pixel's calibration in one word: the inverse of its gain in the low half, and its dark rate in the high.

const SCALE_ONE: f32 = 8191.0;
const DARK_ONE: f32 = 65535.0;

fn corrected(rate: f32, correction: u32) -> f32 {
    return max(rate - f32(correction >> 16u) / DARK_ONE, 0.0) * (f32(correction & 0xffffu) / SCALE_ONE);
}
