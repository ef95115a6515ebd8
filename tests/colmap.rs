//! Real COLMAP finds a simulated camera's path from the export.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use image::GrayImage;
use nalgebra::{Matrix3xX, Quaternion, UnitQuaternion, Vector3};
use spikeglow::io::ColmapExport;
use spikeglow::sim::ThermalScene;
use spikeglow::thermal::{Camera, Sighting};
use tempfile::TempDir;

/// Tracks the video in `parent` into `folder`, and gives the command that `track` offers to reconstruct it.
fn export(parent: &Path, step: usize, folder: &Path) -> String {
    let words =
        format!("track frames.npy --dots dots.csv --camera camera.yaml --step {step} -o t.csv --backend cpu --colmap");
    let messages = String::from_utf8(common::command(parent, &words).arg(folder).output().unwrap().stderr).unwrap();
    messages.split_once("run: ").expect(&messages).1.into()
}

#[track_caller]
fn shell(folder: &Path, line: &str) {
    let output = Command::new("sh").args(["-c", line]).current_dir(folder).output().unwrap();
    assert!(
        output.status.success(),
        "{line}: {}; scripts/test installs colmap",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Runs the mapper, which must make one model, and gives each of its frames with the camera's centre.
fn camera_path(folder: &Path, command: &str) -> Vec<(usize, Vector3<f64>)> {
    // On one thread, the mapper's result repeats.
    shell(folder, "echo num_threads=1 >> mapper.ini");
    shell(folder, command);
    assert_eq!(folder.join("sparse").read_dir().unwrap().count(), 1, "models");
    shell(folder, "colmap model_converter --input_path sparse/0 --output_path sparse/0 --output_type TXT");
    let centre = |line: &str| {
        let numbers: Vec<f64> = line.strip_suffix(".png")?.split(' ').map(|word| word.parse().unwrap()).collect();
        let [_, qw, qx, qy, qz, x, y, z, _, frame] = numbers[..] else { panic!("{line}") };
        let rotation = UnitQuaternion::new_normalize(Quaternion::new(qw, qx, qy, qz));
        Some((frame as usize, rotation.inverse_transform_vector(&-Vector3::new(x, y, z))))
    };
    fs::read_to_string(folder.join("sparse/0/images.txt")).unwrap().lines().filter_map(centre).collect()
}

/// The RMS distance between two sets of points, once the first is turned, scaled and moved to fit (Umeyama's method).
fn distance_after_alignment(found: &[Vector3<f64>], truth: &[Vector3<f64>]) -> f64 {
    let [found, truth] = [found, truth].map(|points| {
        let mean = Matrix3xX::from_columns(points).column_mean();
        Matrix3xX::from_columns(&points.iter().map(|point| point - mean).collect::<Vec<_>>())
    });
    let covariance = &truth * found.transpose();
    // A mirror image doesn't count as a fit.
    let agreement = covariance.singular_values().dot(&Vector3::new(1.0, 1.0, covariance.determinant().signum()));
    ((truth.norm_squared() - agreement.powi(2) / found.norm_squared()) / truth.ncols() as f64).sqrt()
}

/// The default scene: 300 frames of carpet with relief, along a curve at 3 pixels a frame.
fn reconstructs(seed: u64, step: usize) {
    let parent = TempDir::new().unwrap();
    let (parent, folder) = (parent.path(), parent.path().join("it's #1 of $HOME"));
    common::succeed(parent, &format!("simulate thermal --seed {seed} -o ."));
    let path = camera_path(&folder, &export(parent, step, &folder));

    let position = |row: &str| Vector3::from_iterator(row.split(',').skip(1).map(|cell| cell.parse::<f64>().unwrap()));
    let poses: Vec<_> =
        fs::read_to_string(parent.join("true-poses.csv")).unwrap().lines().skip(1).map(position).collect();
    let length: f64 = poses.windows(2).map(|pair| (pair[1] - pair[0]).norm()).sum();
    let (found, truth): (Vec<_>, Vec<_>) = path.iter().map(|&(frame, centre)| (centre, poses[frame])).unzip();
    let (registered, error) =
        (path.len() as f64 / poses.len().div_ceil(step) as f64, distance_after_alignment(&found, &truth) / length);
    println!("step {step}: {:.1}% registered, and off by {:.2}% of the path", 100.0 * registered, 100.0 * error);
    assert!(registered >= 0.95 && error <= 0.01);
}

#[test]
fn the_path_is_found_from_every_frame() {
    reconstructs(1, 1);
}

#[test]
fn the_path_is_found_from_every_second_frame() {
    reconstructs(2, 2);
}

#[test]
fn the_path_is_found_from_every_third_frame() {
    reconstructs(3, 3);
}

#[test]
fn a_lens_with_strong_distortion_is_modelled_as_opencv_models_it() {
    let (folder, scene) = (TempDir::new().unwrap(), ThermalScene { frames: 120, ..ThermalScene::default() });
    let (folder, straight) = (folder.path(), scene.camera());
    let lens = Camera { distortion: [-1.5, 4.0, 0.01, -0.02, 30.0], ..straight };
    let mut export = ColmapExport::create(folder, scene.size, Some(&lens)).unwrap();
    let frames: Vec<_> = scene.film().unwrap().skip(30).step_by(6).collect();
    for frame in &frames {
        let bend = |place: [f32; 2]| lens.project(straight.ray(place.map(f64::from))).map(|place| place as f32);
        let sightings: Vec<_> = frame.sightings.iter().map(|dot| Sighting { place: bend(dot.place), ..*dot }).collect();
        export.add_frame(frame.index, &GrayImage::new(640, 512), &sightings).unwrap();
    }
    let command = export.mapper_command();
    export.finish().unwrap();
    let pair = |(frame, centre): (usize, _)| (centre, Vector3::from(frames[(frame - 30) / 6].pose.position));
    let (found, truth): (Vec<_>, Vec<_>) = camera_path(folder, &command).into_iter().map(pair).unzip();
    let error = distance_after_alignment(&found, &truth);
    assert!(found.len() == frames.len() && error < 2e-4, "{} frames, {error} m", found.len());
}
