//! `spikeglow track`, as a user runs it.

mod common;

use std::fs;
use std::path::Path;

use common::*;
use image::{ImageBuffer, Luma};
use spikeglow::io::{LogUnit, ProjectionLog};
use spikeglow::sim::ThermalScene;
use tempfile::TempDir;

/// Holds what `simulate thermal` writes for 40 frames at 192x160, and the same frames as pictures in `frames/`.
fn folder_with_video() -> TempDir {
    let folder = TempDir::new().unwrap();
    succeed(folder.path(), "simulate thermal --size 192x160 --frames 40 --dots-per-frame 1 --speed 1 -o .");
    fs::create_dir(folder.path().join("frames")).unwrap();
    let scene =
        ThermalScene { size: size(192, 160), frames: 40, dots_per_frame: 1, speed: 1.0, ..ThermalScene::default() };
    for frame in scene.film().unwrap() {
        let picture = ImageBuffer::<Luma<u16>, _>::from_raw(192, 160, frame.counts).unwrap();
        picture.save(folder.path().join(format!("frames/{:06}.png", frame.index))).unwrap();
    }
    folder
}

/// The rows of the tracks, and the messages.
#[track_caller]
fn track(folder: &Path, words: &str) -> (Vec<[f64; 5]>, String) {
    let output = succeed(folder, &format!("track {words} -o - --backend cpu"));
    let [text, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap();
    (text.strip_prefix("track,frame,x,y,zncc\n").unwrap().lines().map(row).collect(), messages)
}

fn change_log(folder: &Path, name: &str, unit: LogUnit, change: impl Fn(f64, [f64; 2]) -> (f64, [f64; 2])) {
    let log = ProjectionLog::read(&folder.join("dots.csv")).unwrap();
    let rows = log.rows().iter().map(|&(time, place)| change(time, place)).collect();
    ProjectionLog::new(unit, rows).write(&folder.join(name)).unwrap();
}

#[test]
fn frozen_missing_and_corrupt_files_are_bridged_and_keep_their_numbers() {
    let folder = folder_with_video();
    let (folder, frame) = (folder.path(), |index: u32| folder.path().join(format!("frames/{index:06}.png")));
    let (whole, _) = track(folder, "frames.npy --dots dots.csv");
    assert!(track(folder, "frames --dots dots.csv").0 == whole);
    (11..14).for_each(|index| _ = fs::copy(frame(10), frame(index)).unwrap());
    (20..22).for_each(|index| fs::remove_file(frame(index)).unwrap());
    fs::write(frame(30), &fs::read(frame(30)).unwrap()[..999]).unwrap();
    let (rows, messages) = track(folder, "frames --dots dots.csv");
    assert!(messages.contains("34 tracked, 3 frozen and bridged, 2 missing and bridged, 1 corrupt"), "{messages}");
    // The dot that stays longest in view is one track throughout.
    let of = |rows: &[[f64; 5]], track| rows.iter().filter(|row| row[0] == track).copied().collect::<Vec<_>>();
    let lasting = (0..9).map(f64::from).max_by_key(|&track| of(&whole, track).len()).unwrap();
    let first = |rows| of(rows, lasting);
    let mut expected = first(&whole);
    expected.retain(|row| ![11.0, 12.0, 13.0, 20.0, 21.0, 30.0].contains(&row[1]));
    assert!(first(&rows).len() == expected.len() && expected.last().unwrap()[1] == 39.0, "{expected:?}");
    for (a, b) in first(&rows).iter().zip(expected) {
        assert!(a[1] == b[1] && (a[2] - b[2]).hypot(a[3] - b[3]) < 0.3, "{a:?}, not {b:?}");
    }
    let (stepped, _) = track(folder, "frames.npy --step 3");
    assert!(stepped.len() > 150 && stepped.iter().all(|row| row[1] % 3.0 == 0.0));
}

#[test]
fn a_log_or_a_camera_that_does_not_fit_is_named_and_leaves_no_output() {
    let folder = folder_with_video();
    let folder = folder.path();
    change_log(folder, "mirrored.csv", LogUnit::Pixels, |time, [x, y]| (time, [191.0 - x, y]));
    change_log(folder, "late.csv", LogUnit::Pixels, |time, place| (time + 7.0, place));
    change_log(folder, "ms.csv", LogUnit::Pixels, |time, place| (time * 1e3 / 30.0, place));
    succeed(folder, "simulate thermal --size 64x64 --frames 1 -o other");
    let mut ffmpeg = std::process::Command::new("ffmpeg");
    assert!(
        ffmpeg
            .args("-v error -i frames/%06d.png -c:v ffv1 v.mkv".split(' '))
            .current_dir(folder)
            .status()
            .unwrap()
            .success()
    );
    for (words, cause) in [
        ("frames.npy --dots mirrored.csv", "its axes"),
        ("frames.npy --dots late.csv", "its clock"),
        ("frames.npy --dots ms.csv", "milliseconds"),
        ("v.mkv --dots ms.csv", "milliseconds"),
        ("frames.npy --camera other/camera.yaml", "the camera is for 64x64"),
    ] {
        fail(folder, &format!("track {words} -o t.csv --reversed r.npy --video new/drawn/"), cause);
        assert!(["t.csv", "r.npy", "new"].iter().all(|name| !folder.join(name).exists()), "{words}");
    }
    assert!(track(folder, "frames.npy --camera camera.yaml").1.contains("only --colmap uses --camera"));
}

#[test]
fn a_galvo_takes_the_volts_of_a_log_and_refuses_pixels() {
    let folder = folder_with_video();
    let folder = folder.path();
    let galvo = serde_json::json!({
        "format": "spikeglow-galvo", "version": 1, "width": 192, "height": 160, "camera": null,
        "lowest_volts": [-3, -3], "highest_volts": [3, 3], "homography": [[0, 32, 96], [-32, 0, 80], [0, 0, 1]],
    });
    fs::write(folder.join("galvo.json"), galvo.to_string()).unwrap();
    change_log(folder, "volts.csv", LogUnit::Volts, |time, [x, y]| (time, [(80.0 - y) / 32.0, (x - 96.0) / 32.0]));
    let volts = fs::read_to_string(folder.join("volts.csv")).unwrap();
    fs::write(folder.join("both.csv"), volts.replace('\n', ",20,20\n").replacen("20,20", "x,y", 1)).unwrap();
    let (expected, _) = track(folder, "frames.npy --dots dots.csv");
    for log in ["volts.csv", "both.csv"] {
        assert!(track(folder, &format!("frames.npy --dots {log} --galvo galvo.json")).0 == expected, "{log}");
    }
    fail(folder, "track frames.npy --dots volts.csv -o t.csv", "add --galvo");
    fail(folder, "track frames.npy --dots dots.csv --galvo galvo.json -o t.csv", "leave out --galvo");
}

#[test]
fn the_pictures_show_the_tracks_the_aims_and_the_frames_without_their_new_dots() {
    let folder = folder_with_video();
    let folder = folder.path();
    let (rows, _) = track(folder, "frames.npy --dots dots.csv --video v/ --heatmap h.npy --reversed r.npy");
    let ((shape, heat), (_, reversed)) = (read_npy(&folder.join("h.npy")), read_npy(&folder.join("r.npy")));
    assert_eq!(shape, [40, 160, 192]);
    let at = |planes: &[f32], [_, frame, x, y, _]: [f64; 5]| {
        planes[(frame as usize * 160 + y.round() as usize) * 192 + x.round() as usize]
    };
    let (_, aim) = ProjectionLog::read(&folder.join("dots.csv")).unwrap().rows()[9];
    assert!((at(&heat, [0.0, 10.0, aim[0], aim[1], 0.0]) - 1.0).abs() < 0.03);
    let dot: Vec<_> = rows.iter().filter(|row| row[0] == 5.0).copied().collect();
    let (new, old) = (at(&reversed, dot[0]), at(&reversed, dot[3]));
    assert!(old > 400.0 && new.abs() < 0.1 * old, "{new}, {old}");
    let drawn = image::open(folder.join(format!("v/{:06}.png", dot[0][1]))).unwrap().into_rgb8();
    let [middle, ring] =
        [0.0, 6.0].map(|dx| drawn.get_pixel((dot[0][2] + dx).round() as u32, dot[0][3].round() as u32).0);
    assert!(middle[0] > 200 && middle[0] == middle[2] && ring[0] != ring[2], "{middle:?}, {ring:?}");

    track(folder, "frames.npy --dots dots.csv --step 4 --video v.mp4 --heatmap h/ --reversed r.gif");
    assert_eq!(folder.join("h").read_dir().unwrap().count(), 10);
    for video in ["v.mp4", "r.gif"] {
        assert!(folder.join(video).metadata().unwrap().len() > 3000, "{video}");
    }
    fail(folder, "track frames.npy -o t.csv --video v.png", "FOLDER/");
}

#[test]
fn no_output_replaces_an_input() {
    let folder = folder_with_video();
    let folder = folder.path();
    succeed(folder, "track frames -o frames/tracks.csv --video frames/drawn/ --colmap project --backend cpu");
    let before = fs::read(folder.join("frames/000003.png")).unwrap();
    for words in [
        "frames.npy --dots dots.csv -o ./dots.csv",
        "frames.npy -o t.csv --reversed frames.npy",
        "frames -o frames/000003.png",
        "frames -o t.csv --video frames/",
        "frames/000003.png -o t.csv --video frames/",
        "project/images -o t.csv --colmap project",
    ] {
        fail(folder, &format!("track {words}"), "is also an input");
    }
    fail(folder, "track frames -o t.csv --video v/ --reversed ./v/", "named twice");
    assert!(fs::read(folder.join("frames/000003.png")).unwrap() == before);
    succeed(folder, "track frames -o frames/tracks.csv --backend cpu");
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_video() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let folder = TempDir::new().unwrap();
    succeed(folder.path(), "simulate thermal --size 128x96 --frames 3000 --dots-per-frame 1 --sway 0.3 -o .");
    let mut command = command(folder.path(), "track frames.npy --dots dots.csv -o - --backend cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // A full pipe holds the command still while it is measured.
    let mut rows = BufReader::new(child.stdout.take().unwrap()).lines().skip(1).map(Result::unwrap);
    let [early, late] = [300, 2500].map(|frame| {
        rows.find(|row| row.split(',').nth(1).unwrap().parse::<u32>().unwrap() >= frame).unwrap();
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse::<u32>().unwrap()
    });
    assert!(rows.count() > 0 && child.wait().unwrap().success());
    // Those frames take 54 MB. The ring's pages, 9 MB in all, count from when they are first used.
    assert!(late < early + 6000, "from {early} kB to {late} kB");
}
