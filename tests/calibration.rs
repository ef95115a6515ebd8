//! A calibration wins back what a sensor's fixed pattern costs.

mod common;

use std::sync::Arc;

use clap::ValueEnum;
use common::*;
use image::{Rgb, Rgb32FImage};
use spikeglow::io::Recording;
use spikeglow::metrics::{normalised, psnr};
use spikeglow::sim::{Motion, MovingPhoto, Noise, SpikeSensor, sample_photo};
use spikeglow::{Calibration, Cfa, FrameLayout, Method, Settings};

#[test]
fn every_method_wins_back_all_but_half_a_decibel() {
    for (cfa, speed) in [(Cfa::Rggb, 0.25), (Cfa::None, 0.25), (Cfa::Bggr, 0.0)] {
        let shot_noise = Noise { photons: Some(200.0), ..Noise::default() };
        let even = SpikeSensor { noise: shot_noise, ..SpikeSensor::ideal(size(160, 120), cfa) };
        let faulty =
            SpikeSensor { noise: Noise { gain_spread: 0.05, dark_current: 0.01, stuck: 0.002, ..shot_noise }, ..even };
        let open = |bytes: Vec<u8>| Recording::from_bytes(bytes, FrameLayout::plain(even.size), cfa);
        let [mut dark, mut flat] = [0.0, 0.5].map(|level| {
            open(faulty.record(&CPU, 1500, |_| Rgb32FImage::from_pixel(160, 120, Rgb([level; 3]))).unwrap())
        });
        let calibration = Arc::new(Calibration::measure(&mut dark, &mut flat, cfa, |_| {}).unwrap());
        assert!(
            Calibration::measure(&mut flat, &mut dark, cfa, |_| {}).unwrap_err().to_string().contains("which is which")
        );

        let scene =
            MovingPhoto::new(&sample_photo(), even.size, Motion { pan: [speed, speed / 2.0], ..Motion::default() });
        let [clean, speckled] =
            [even, faulty].map(|sensor| sensor.record(&CPU, 128, |frame| scene.at(frame as f32)).unwrap());
        for &method in Method::value_variants() {
            let score = |bytes: &Vec<u8>, calibration| {
                let image =
                    reconstruct(&CPU, open(bytes.clone()), &Settings { calibration, ..settings(method, cfa, "66") });
                psnr(&normalised(&image[0], even.light), &even.truth(&scene.at(66.0)))
            };
            let [best, raw, corrected] =
                [score(&clean, None), score(&speckled, None), score(&speckled, Some(calibration.clone()))];
            println!(
                "{cfa:?}, {speed} px a frame, {method}: even {best:.2} dB, faulty {raw:.2}, corrected {corrected:.2}"
            );
            assert!(corrected > best - 0.5 && corrected > raw, "{cfa:?} {method}");
        }
    }
}

#[test]
fn the_commands_make_and_take_one() {
    let folder = folder_with_clip();
    let at = folder.path();
    for (name, shade) in [("dark", 0u8), ("flat", 128)] {
        image::GrayImage::from_pixel(62, 40, image::Luma([shade])).save(at.join("even.png")).unwrap();
        succeed(
            at,
            &format!(
                "simulate spikes even.png --length 600 --gain-spread 0.05 --stuck 0.01 -o {name}.dat --backend cpu"
            ),
        );
    }
    let said = String::from_utf8(succeed(at, "calibrate spikes --dark dark.dat --flat flat.dat -o camera.npz").stdout)
        .unwrap();
    assert!(said.starts_with("gain spread 5.") || said.starts_with("gain spread 4."), "{said}");
    for backend in ["cpu", "gpu"] {
        succeed(
            at,
            &format!(
                "reconstruct flat.dat --calibration camera.npz --method tfp --window 500 --frames 300 -o a.npy --backend {backend}"
            ),
        );
        assert!(read_npy(&at.join("a.npy")).1.iter().all(|rate| (rate - 0.4).abs() < 0.01));
    }
    fail(at, "reconstruct clip.dat --size 40x62 --calibration camera.npz -o -", "the calibration is for 62x40");
    fail(at, "reconstruct clip.dat --calibration photo.png -o -", "not a calibration");
}
