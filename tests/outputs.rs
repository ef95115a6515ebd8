//! Pictures, video, scores and pipes, and what a fault leaves behind.

mod common;

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;

use common::*;
use spikeglow::io::{VideoReader, read_picture};
use spikeglow::metrics::psnr;
use spikeglow::sim::{Motion, MovingPhoto, sample_photo};
use tempfile::TempDir;

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn reconstruct_clip(folder: &Path, rest: &str) -> Vec<u8> {
    succeed(folder, &format!("reconstruct clip.dat --backend cpu {rest}")).stdout
}

#[test]
fn sixteen_bits_refine_eight() {
    let folder = folder_with_clip();
    reconstruct_clip(folder.path(), "--frames 9 --bits 16 --format tiff -o deep/");
    let deep = read_picture(&folder.path().join("deep/000009.tiff")).unwrap();
    let shallow = reconstruct_clip(folder.path(), "--frames 9 -o -");
    assert!(
        deep.as_rgb16()
            .unwrap()
            .iter()
            .zip(shallow)
            .all(|(deep, shallow)| (f32::from(*deep) / 257.0 - f32::from(shallow)).abs() < 0.6)
    );
    fail(folder.path(), "reconstruct clip.dat --frames 9 --bits 16 -o a.jpg", "only 8 bits");
}

#[test]
fn a_jpeg_of_any_size_decodes_to_nearly_its_png() {
    let folder = folder_with_clip();
    for (crop, cfa) in ["1,1", "7,9", "16,8", "51,30"].into_iter().flat_map(|crop| [(crop, "none"), (crop, "rggb")]) {
        let [exact, lossy] = ["a.png", "a.jpg"].map(|name| {
            reconstruct_clip(folder.path(), &format!("--frames 40 --cfa {cfa} --crop 0,0,{crop} -o {name}"));
            read_picture(&folder.path().join(name)).unwrap()
        });
        assert_eq!(exact.color(), lossy.color());
        let score = psnr(&lossy.into_rgb32f(), &exact.into_rgb32f());
        assert!(score > 35.0, "{crop} {cfa}: {score}");
    }
}

#[test]
fn automatic_white_balance_makes_the_mean_grey() {
    let folder = folder_with_clip();
    let samples = reconstruct_clip(folder.path(), "--frames 40 --white-balance auto --gain 0.7 --gamma 1 -o -");
    let [red, green, blue] =
        [0, 1, 2].map(|channel| samples.iter().skip(channel).step_by(3).map(|&sample| f32::from(sample)).sum::<f32>());
    assert!((red / green - 1.0).abs() < 0.1 && (blue / green - 1.0).abs() < 0.1, "{red} {green} {blue}");
}

#[test]
fn methods_side_by_side_are_crops_of_each_alone_under_a_heading() {
    let folder = folder_with_clip();
    reconstruct_clip(folder.path(), "--frames 30:70:3 --method tfp,fusion --crop 5,3,51,30 -o both/");
    let both = read_picture(&folder.path().join("both/000066.png")).unwrap();
    assert_eq!((both.width(), both.height()), (102, 42));
    assert!(both.crop_imm(0, 0, 51, 12).as_bytes() != both.crop_imm(51, 0, 51, 12).as_bytes());
    for (left, method) in [(0, "tfp"), (51, "fusion")] {
        reconstruct_clip(folder.path(), &format!("--frames 66 --method {method} -o one.png"));
        assert!(
            both.crop_imm(left, 12, 51, 30)
                == read_picture(&folder.path().join("one.png")).unwrap().crop_imm(5, 3, 51, 30)
        );
    }
    fail(folder.path(), "reconstruct clip.dat --crop 20,0,51,30 -o -", "leaves the 62x40 image");
    fail(folder.path(), "reconstruct clip.dat --method tfi,tfp -o a.npy", "one method");
}

#[test]
fn videos_hold_every_frame_under_any_name() {
    let folder = folder_with_clip();
    reconstruct_clip(folder.path(), "--frames 20 -o still.png");
    let still = read_picture(&folder.path().join("still.png")).unwrap().crop_imm(0, 0, 61, 39).into_rgb32f();
    for name in ["-y.mp4", "concat:a|b%d.mkv", "pipe:1.gif"]
        .map(|name| if cfg!(windows) { name.replace([':', '|'], "") } else { name.into() })
    {
        reconstruct_clip(folder.path(), &format!("--frames 0:80:2 --crop 0,0,61,39 --fps 12.5 --output={name}"));
        let frames: Vec<_> = VideoReader::open(&folder.path().join(&name)).unwrap().map(Result::unwrap).collect();
        assert!(frames.len() == 40 && psnr(&frames[10].crop_imm(0, 0, 61, 39).into_rgb32f(), &still) > 28.0, "{name}");
    }
}

#[test]
fn standard_input_gives_what_the_file_does() {
    let folder = folder_with_clip();
    let options = "--size 62x40 --cfa rggb --frames 50::7 -o - --backend cpu";
    let mut command = command(folder.path(), &format!("reconstruct - {options}"));
    let piped = command.stdin(fs::File::open(folder.path().join("clip.dat")).unwrap()).output().unwrap();
    assert!(
        piped.status.success()
            && piped.stdout == succeed(folder.path(), &format!("reconstruct clip.dat {options}")).stdout
    );
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = folder_with_clip();
    let mut command = command(folder.path(), "reconstruct clip.dat -o - --backend cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(unix)]
#[test]
fn faults_leave_an_existing_output_and_nothing_else() {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;
    let (folder, tools) = (folder_with_clip(), TempDir::new().unwrap());
    let at = folder.path();
    ["kept.mp4", "kept.npy"].iter().for_each(|name| fs::write(at.join(name), "kept").unwrap());
    let before = names(at);
    let said = |command: &mut Command| {
        let output = command.current_dir(at).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    let video = || said(command(at, "reconstruct clip.dat -o kept.mp4 --backend cpu").env("PATH", tools.path()));
    assert!(video().contains("install it with"));
    std::os::unix::fs::symlink("/bin/false", tools.path().join("ffmpeg")).unwrap();
    assert!(video().contains("ffmpeg failed"));

    // A limit on the size of files stands in for a full disk.
    let limited = r#"trap "" XFSZ; ulimit -f 4; exec "$0" reconstruct clip.dat -o "$1" --backend cpu"#;
    assert!(
        said(Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_spikeglow"), "kept.npy"]))
            .contains("can't write")
    );
    assert!(
        said(Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_spikeglow"), "kept.mp4"]))
            .contains("ffmpeg failed")
    );

    let mut live = command(at, "reconstruct - --size 400x250 --cfa none -o kept.npy --backend cpu")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut camera = live.stdin.take().unwrap();
    camera.write_all(&vec![0x96; 12_500 * 400]).unwrap();
    assert_ne!(names(at), before);
    assert!(Command::new("sh").args(["-c", "kill -INT $0", &live.id().to_string()]).status().unwrap().success());
    assert_eq!(live.wait().unwrap().code(), Some(130));

    assert_eq!(names(at), before);
    assert!(["kept.mp4", "kept.npy"].iter().all(|name| fs::read(at.join(name)).unwrap() == b"kept"));
    fs::set_permissions(at.join("kept.npy"), fs::Permissions::from_mode(0o640)).unwrap();
    reconstruct_clip(at, "--frames 0 -o kept.npy");
    assert_eq!(at.join("kept.npy").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_picture_that_cannot_be_written_fails_its_folder() {
    let folder = folder_with_clip();
    for blocked in ["000002.png", "000039.png"] {
        let pictures = folder.path().join("pictures");
        fs::create_dir_all(pictures.join(blocked)).unwrap();
        fail(folder.path(), "reconstruct clip.dat --method tfi --frames :40 -o pictures/", blocked);
        assert!(names(&pictures).iter().all(|name| name.ends_with(".png")));
        fs::remove_dir_all(pictures).unwrap();
    }
}

#[test]
fn eval_scores_the_fields_layout_as_it_does_simulated_clips() {
    let folder = folder_with_clip();
    let at = folder.path();
    ["own", "set/test/spike", "set/test/gt", "set/train/spike"]
        .iter()
        .for_each(|name| fs::create_dir_all(at.join(name)).unwrap());
    succeed(at, "simulate spikes photo.png --cfa none --light 0.6 -o own/a.dat --backend cpu");
    fs::copy(at.join("own/a.dat"), at.join("set/test/spike/a_key_id65.dat")).unwrap();
    fs::copy(at.join("own/a.truth/000064.png"), at.join("set/test/gt/a_key_id65.png")).unwrap();
    fs::write(at.join("set/train/spike/unused.dat"), [0]).unwrap();
    let means = |words: &str| {
        let report = succeed(at, &format!("eval {words} --method tfi,fusion --json --backend cpu")).stdout;
        let means = serde_json::from_slice::<serde_json::Value>(&report).unwrap()["means"].take();
        [0, 1].map(|method| ["psnr", "ssim"].map(|figure| means[method][figure].as_f64().unwrap()))
    };
    let ([tfi, fusion], zoo) = (means("own"), means("set --protocol spike-zoo")[1]);
    assert_eq!(means("set"), [tfi, fusion]);
    assert!(fusion[0] > tfi[0] + 8.0 && fusion[1] > 0.9 && (zoo[0] - fusion[0]).abs() < 0.2 && zoo[1] != fusion[1]);
    let table = String::from_utf8(succeed(at, "eval set -o scores.json --backend cpu").stdout).unwrap();
    assert!(table.contains(&format!("{:.2}", fusion[0])) && at.join("scores.json").exists());
    let upside_down = read_picture(&at.join("own/a.truth/000064.png")).unwrap().flipv();
    upside_down.save(at.join("set/test/gt/a_key_id65.png")).unwrap();
    fail(at, "eval set --method fusion", "--orient none");
    fail(at, "eval set/train", "no true image");
}

#[test]
fn a_video_is_interpolated_along_its_motion() {
    let folder = TempDir::new().unwrap();
    let scene = MovingPhoto::new(&sample_photo(), size(160, 120), Motion { pan: [0.4, -0.2], ..Motion::default() });
    for frame in 0..3 {
        image::DynamicImage::from(scene.at(16.0 * frame as f32))
            .into_rgb8()
            .save(folder.path().join(format!("{frame}.png")))
            .unwrap();
    }
    let mut ffmpeg = std::process::Command::new("ffmpeg");
    assert!(
        ffmpeg
            .args("-v error -i %d.png -c:v ffv1 file:-in.mkv".split(' '))
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    succeed(folder.path(), "simulate spikes --spacing 16 --truth 24 -o clip.dat --backend cpu -- -in.mkv");
    assert_eq!(folder.path().join("clip.dat").metadata().unwrap().len(), 33 * 160 * 120 / 8);
    let between = read_picture(&folder.path().join("clip.truth/000024.png")).unwrap().into_rgb32f();
    assert!(psnr(&between, &scene.at(24.0)) > 38.0, "{}", psnr(&between, &scene.at(24.0)));
}

#[test]
fn every_command_has_an_example_and_completions_name_them() {
    let at = Path::new(".");
    let script = String::from_utf8(succeed(at, "completions bash").stdout).unwrap();
    for name in [
        "reconstruct",
        "info",
        "eval",
        "calibrate spikes",
        "flow",
        "simulate spikes",
        "devices",
        "bench",
        "demo",
        "completions",
    ] {
        let help = String::from_utf8(succeed(at, &format!("{name} --help")).stdout).unwrap();
        assert!(help.contains("Example") && script.contains(name.split(' ').next().unwrap()), "{name}");
    }
}
