//! `fusion` in scenes that trouble a merge, and its budget.

mod common;

use clap::ValueEnum;
use common::*;
use image::Rgb32FImage;
use spikeglow::bench::Clip;
use spikeglow::io::Recording;
use spikeglow::metrics::psnr;
use spikeglow::sim::{Motion, MovingPhoto, Noise, SpikeSensor, sample_photo};
use spikeglow::{Cfa, Encoding, Engine, Error, FrameLayout, Method, Reconstructor, Settings, Tone};

const FRAMES: u64 = 90;
/// In dB. Where `fusion` hands nearly all of a frame to TFI, the rest falls either way.
const TIE: f64 = 0.1;

fn panning(speed: f32) -> impl Fn(u64) -> Rgb32FImage {
    let motion = Motion { pan: [0.8 * speed, 0.6 * speed], ..Motion::default() };
    let photo = MovingPhoto::new(&sample_photo(), size(128, 96), motion);
    move |frame| photo.at(frame as f32)
}

/// A panning scene, with each sample changed as a function of the frame, its column and itself.
fn lit(speed: f32, change: impl Fn(f32, u32, f32) -> f32) -> Vec<Rgb32FImage> {
    let scene = panning(speed);
    let frame = |frame| {
        let mut view = scene(frame);
        for (x, _, pixel) in view.enumerate_pixels_mut() {
            pixel.0 = pixel.0.map(|value| change(frame as f32, x, value));
        }
        view
    };
    (0..FRAMES).map(frame).collect()
}

/// Each frame's error in rates, for `tfi` and for `fusion`.
fn errors(scene: &[Rgb32FImage], cfa: Cfa, noise: Noise) -> [Vec<Vec<f32>>; 2] {
    let sensor = SpikeSensor { noise, ..SpikeSensor::ideal(size(128, 96), cfa) };
    let bytes = sensor.record(&CPU, scene.len() as u64, |frame| scene[frame as usize].clone()).unwrap();
    [Method::Tfi, Method::Fusion].map(|method| {
        let recording = Recording::from_bytes(bytes.clone(), FrameLayout::plain(sensor.size), cfa);
        let error = |(rates, view): (Vec<f32>, _)| {
            rates.iter().zip(sensor.truth(view)).map(|(rate, truth)| rate - (truth * sensor.light).min(1.0)).collect()
        };
        reconstruct(&CPU, recording, &settings(method, cfa, ":")).into_iter().zip(scene).map(error).collect()
    })
}

fn decibels(error: &[f32]) -> f64 {
    psnr(error, &vec![0.0; error.len()])
}

/// With every pattern and in grey: no frame is below `tfi`, the first and last included, and the mean is well above.
#[track_caller]
fn assert_beats_tfi(scene: Vec<Rgb32FImage>, mean_gain: f64) {
    for &cfa in Cfa::value_variants() {
        let [tfi, fusion] = errors(&scene, cfa, Noise::default());
        let gains: Vec<f64> = fusion.iter().zip(&tfi).map(|(fusion, tfi)| decibels(fusion) - decibels(tfi)).collect();
        let mean = gains.iter().sum::<f64>() / gains.len() as f64;
        assert!(gains.iter().all(|&gain| gain >= -TIE) && mean >= mean_gain, "{cfa:?}: mean {mean:.2} of {gains:.2?}");
    }
}

#[test]
fn slow_flicker() {
    assert_beats_tfi(lit(0.2, |time, _, value| value * (0.65 + 0.35 * (time / 32.0).sin())), 2.0);
}

#[test]
fn fast_flicker() {
    assert_beats_tfi(lit(0.2, |time, _, value| value * (0.65 + 0.35 * (time / 3.0).sin())), 0.5);
}

#[test]
fn a_light_switching_on() {
    assert_beats_tfi(lit(0.2, |time, _, value| if time > 42.0 { value } else { 0.15 * value }), 2.0);
}

#[test]
fn a_light_switching_off() {
    assert_beats_tfi(lit(0.0, |time, _, value| if time > 45.0 { 0.15 * value } else { value }), 2.0);
}

#[test]
fn a_black_and_a_saturated_region() {
    assert_beats_tfi(lit(0.3, |_, x, value| [0.0, value, value, 2.0][x as usize / 33]), 2.0);
}

#[test]
fn motion_too_fast_to_follow() {
    assert_beats_tfi(lit(12.0, |_, _, value| value), 0.1);
}

#[test]
fn a_cut() {
    let scene = panning(0.2);
    assert_beats_tfi((0..FRAMES).map(|frame| scene(if frame < 43 { frame } else { frame + 700 })).collect(), 2.0);
}

#[test]
fn a_still_dark_scene_gets_a_long_window() {
    let scene = vec![lit(0.0, |_, _, value| 0.02 + 0.08 * value).swap_remove(0); 400];
    let [tfi, fusion] = errors(&scene, Cfa::None, Noise { photons: Some(200.0), ..Noise::default() });
    // The 48 frames of exposures hold two or three intervals, which would gain 4 dB.
    let gain = decibels(&fusion[200]) - decibels(&tfi[200]);
    assert!(gain > 7.0, "{gain}");
}

#[test]
fn keyframes_do_not_pulse() {
    for speed in [0.0, 0.15, 0.5] {
        let [_, errors] =
            errors(&lit(speed, |_, _, value| value), Cfa::Rggb, Noise { photons: Some(200.0), ..Noise::default() });
        let change = |frame: usize| {
            errors[frame].iter().zip(&errors[frame - 1]).map(|(now, before)| now - before).collect::<Vec<_>>()
        };
        let (usual_error, usual_jump) =
            (decibels(&errors[24..64].concat()), decibels(&(24..64).flat_map(change).collect::<Vec<_>>()));
        for phase in 0..8 {
            let frames = || (24 + phase..64).step_by(8);
            let error = decibels(&frames().flat_map(|frame| errors[frame].clone()).collect::<Vec<_>>());
            let jump = decibels(&frames().flat_map(change).collect::<Vec<_>>());
            assert!(
                (error - usual_error).abs() < 0.75,
                "speed {speed}, phase {phase}: {error} dB against {usual_error}"
            );
            // A jump of 54 dB is half an 8-bit step.
            assert!(
                jump > (usual_jump - 1.0).min(54.0),
                "speed {speed}, phase {phase}: {jump} dB against {usual_jump}"
            );
        }
    }
}

#[test]
fn fusion_is_sharper_than_guided() {
    let clip = Clip::new(&CPU, size(200, 160), Cfa::Bggr, 100).unwrap();
    let [guided, fusion] =
        [Method::Guided, Method::Fusion].map(|method| score(&clip, &settings(method, Cfa::Bggr, "45:55:3")));
    assert!(fusion > guided + 1.5, "{fusion} against {guided}");
}

#[test]
fn a_colour_megapixel_stays_within_the_budget_however_long_the_stream() {
    let (engine, layout) = (Engine::cpu(0).unwrap(), FrameLayout::plain(size(1000, 1000)));
    let encoding = Encoding::U8(Tone { gains: [1.0; 3], gamma: 2.2 });
    // A GPU's batch: the commands are the same on either back end.
    let settings = Settings { encoding, batch: Some(32), ..settings(Method::Fusion, Cfa::Rggb, "320:") };
    let (mut reconstructor, word) =
        (Reconstructor::new(&engine, layout, &settings).unwrap(), vec![0x5a; 32 * layout.bytes()]);
    let mut push = |words| {
        (0..words).for_each(|_| reconstructor.push(&word, |_| Ok::<_, Error>(())).unwrap());
        engine.take_costs()
    };
    push(20);
    let [first, second] = [push(1), push(1)];
    assert!(first.traffic() <= 32 * 40_000_000 && first.dispatches() <= 32 * 4, "{first:?}");
    assert_eq!(first.kernels["fusion/tween"].dispatches, 1);
    assert_eq!((second.traffic(), second.dispatches(), second.allocations), (first.traffic(), first.dispatches(), 0));
}
