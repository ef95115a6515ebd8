//! The commands, as a user runs them.

mod common;

use std::fs;

use common::*;
use spikeglow::io::{read_flo, read_picture};
use tempfile::TempDir;

#[test]
fn every_output_shows_the_same_image() {
    let folder = folder_with_clip();
    let at = folder.path();
    let run = |rest: &str| succeed(at, &format!("reconstruct clip.dat --backend cpu --gain 1.5 {rest}"));
    run("--frames 30:50:10 -o rates.npy");
    run("--frames 30:50:10 -o many/");
    for format in ["png", "tiff", "jpg"] {
        run(&format!("--frames 40 -o one.{format}"));
    }
    let piped = run("--frames 40 -o -").stdout;

    let (shape, rates) = read_npy(&at.join("rates.npy"));
    assert_eq!((&shape[..], piped.len()), (&[2, 40, 62, 3][..], 40 * 62 * 3));
    for (rate, byte) in rates[piped.len()..].iter().zip(&piped) {
        assert!((255.0 * (1.5 * rate).min(1.0).powf(1.0 / 2.2) - f32::from(*byte)).abs() < 0.6);
    }
    for name in ["one.png", "one.tiff", "many/000040.png"] {
        assert_eq!(read_picture(&at.join(name)).unwrap().as_bytes(), piped, "{name}");
    }
    let [lossy, exact] = ["one.jpg", "one.png"].map(|name| read_picture(&at.join(name)).unwrap().into_rgb32f());
    assert!(spikeglow::metrics::psnr(&lossy, &exact) > 33.0);

    let truth = read_picture(&at.join("clip.truth/000040.png")).unwrap().into_rgb32f();
    assert!(spikeglow::metrics::psnr(&spikeglow::metrics::normalised(&rates[piped.len()..], 0.8), &truth) > 26.0);
}

#[test]
fn the_automatic_gain_ignores_the_range_and_lights_a_dark_recording() {
    let folder = folder_with_clip();
    succeed(folder.path(), "simulate spikes photo.png --light 0.1 --cfa none --pan 0,0 -o dark.dat --backend cpu");
    let run = |frames| {
        succeed(folder.path(), &format!("reconstruct dark.dat --method tfp --frames {frames} -o - --backend cpu"))
            .stdout
    };
    let last = run("128");
    assert!(run("0:129:64").ends_with(&last) && last.iter().max() == Some(&255));
}

#[test]
fn a_seed_gives_one_stream_on_both_back_ends() {
    let folder = folder_with_clip();
    let stream = |options: &str| {
        let noise = "--photons 50 --gain-spread 0.05 --dark-current 0.01 --stuck 0.01 --reset zero";
        succeed(folder.path(), &format!("simulate spikes photo.png --length 9 {noise} -o noisy.dat {options}"));
        fs::read(folder.path().join("noisy.dat")).unwrap()
    };
    let first = stream("--seed 3 --backend cpu");
    assert!(first == stream("--seed 3 --backend gpu") && first != stream("--seed 4 --backend cpu"));
}

#[test]
fn a_folder_of_frames_is_taken_in_numeric_order() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("frames")).unwrap();
    for frame in 1..=12 {
        let shade = image::Luma([if frame > 9 { 255u8 } else { 0 }]);
        image::GrayImage::from_pixel(8, 1, shade).save(folder.path().join(format!("frames/f{frame}.png"))).unwrap();
    }
    succeed(folder.path(), "simulate spikes frames --light 1 --cfa none -o clip.dat --backend cpu");
    assert_eq!(fs::read(folder.path().join("clip.dat")).unwrap(), [0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 255]);
}

#[test]
fn flow_between_instants_is_the_pan_and_guides_a_reconstruction() {
    let folder = folder_with_clip();
    let at = folder.path();
    // A small view may hold only edges that run one way.
    succeed(at, "simulate spikes photo.png --length 80 -o clip.dat --backend cpu");
    for words in ["--to 49 -o after.flo", "--to 31 -o before.flo", "--to 49 -o after.png"] {
        succeed(at, &format!("flow clip.dat --from 40 {words} --backend cpu"));
    }
    let motion = read_flo(&at.join("after.flo")).unwrap().motion;
    let [x, y] = [0, 1].map(|axis| motion.iter().map(|pixel| pixel[axis]).sum::<f32>() / motion.len() as f32);
    assert!((x - 9.0 * 0.25).hypot(y - 9.0 * 0.1) < 0.4, "{x}, {y}");
    let [own, given] = ["--per-colour-flow", "--flow before.flo after.flo"].map(|option| {
        succeed(at, &format!("reconstruct clip.dat --method guided --frames 40 {option} -o image.npy --backend cpu"));
        read_npy(&at.join("image.npy")).1
    });
    assert!(own != given && spikeglow::metrics::psnr(&own, &given) > 35.0);
}

#[test]
fn bad_input_gets_one_line_and_leaves_the_output_alone() {
    let folder = folder_with_clip();
    let at = folder.path();
    fs::write(at.join("empty.dat"), []).unwrap();
    fs::write(at.join("kept.npy"), "kept").unwrap();
    let before = at.read_dir().unwrap().count();
    for (words, cause) in [
        ("missing.dat --size 8x8", "missing.dat"),
        ("empty.dat --size 8x8", "is empty"),
        ("clip.dat --size 0x8", "not a possible size"),
        ("clip.dat --size 99999999999x8", "not a possible size"),
        ("clip.dat --size wide", "WIDTHxHEIGHT"),
        ("clip.dat --size 4000x4000", "less than one"),
        ("clip.dat --frames 80", "frame 80 is past the end"),
        ("clip.dat --frames 70:90", "past the end"),
        ("clip.dat --frames -1", "whole numbers"),
        ("clip.dat --frames 9:3", "holds no frames"),
        ("clip.dat --frames 0:9:0", "step of 0"),
        ("clip.dat --method tfp --window 0", "window"),
        ("clip.dat --method tfi --per-frame-flow", "--method guided"),
        ("clip.dat --method guided --flow photo.png photo.png", "PIEH"),
    ] {
        fail(at, &format!("reconstruct {words} -o kept.npy"), cause);
    }
    fail(at, "reconstruct clip.dat -o nowhere/rates.npy", "can't write");
    fail(at, "reconstruct clip.dat -o all.png", "--frames N");
    fail(at, "reconstruct clip.dat -o rates.txt", ".npy");
    fail(at, "reconstruct clip.dat --gain 0 -o -", "above 0");
    fail(at, "flow photo.png clip.truth/000040.png -o flow.flo", "one size");
    fail(at, "flow photo.png photo.png -o photo.png", "also an input");
    fail(at, "simulate spikes clip.dat -o other.dat", "ffmpeg failed on \"clip.dat\"");
    assert_eq!((fs::read(at.join("kept.npy")).unwrap(), at.read_dir().unwrap().count()), (b"kept".to_vec(), before));
}

#[test]
fn without_an_adapter_auto_takes_the_cpu_and_gpu_fails() {
    let folder = folder_with_clip();
    let run = |backend| {
        let mut command = command(folder.path(), &format!("reconstruct clip.dat --frames 0 -o - --backend {backend}"));
        let output = command.env("WGPU_ADAPTER_NAME", "no such adapter").output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    std::assert_matches!(run("auto"), (true, said) if said.starts_with("running on the CPU"));
    std::assert_matches!(run("gpu"), (false, said) if said.contains("no GPU adapter"));
}

#[test]
fn devices_bench_and_demo_need_no_input() {
    let folder = TempDir::new().unwrap();
    assert!(String::from_utf8(succeed(folder.path(), "devices").stdout).unwrap().contains("--backend gpu takes"));
    for backend in ["cpu", "gpu"] {
        let report = succeed(
            folder.path(),
            &format!("bench --method tfi --size 64x48 --seconds 0.01 --json --backend {backend}"),
        );
        let timing = &serde_json::from_slice::<serde_json::Value>(&report.stdout).unwrap()["methods"][0]["timing"];
        assert!(timing["costs"]["kernels"]["spike/direct"]["seconds"].as_f64().unwrap() > 0.0);
        assert!((12.8..14.4).contains(&timing["look_ahead"]["p50"].as_f64().unwrap()));
    }
    succeed(folder.path(), "demo --backend cpu");
    assert_eq!(read_picture(&folder.path().join("demo/before-after.png")).unwrap().width(), 960);
}
