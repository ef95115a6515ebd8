//! How close an image is to the truth.

/// Peak signal-to-noise ratio in dB, for samples whose peak is 1.
pub fn psnr(image: &[f32], truth: &[f32]) -> f64 {
    assert_eq!(image.len(), truth.len(), "PSNR compares images of one size");
    let squares: f64 = image.iter().zip(truth).map(|(a, b)| f64::from(a - b).powi(2)).sum();
    -10.0 * (squares / truth.len() as f64).log10()
}

/// Rates as a share of the `light` that white gives, clipped to [0, 1].
pub fn normalised(rates: &[f32], light: f32) -> Vec<f32> {
    rates.iter().map(|rate| (rate / light).clamp(0.0, 1.0)).collect()
}
