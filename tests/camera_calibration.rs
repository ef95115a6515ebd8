//! `calibrate camera`, on views that are rendered through a known lens.

mod common;

use std::path::Path;

use common::{fail, succeed};
use image::{GrayImage, ImageBuffer, Luma};
use nalgebra::{Matrix3, Rotation3, Vector2, Vector3, vector};
use rand::{RngExt, SeedableRng};
use spikeglow::thermal::Camera;
use tempfile::TempDir;

const WIDTH: u32 = 320;
const HEIGHT: u32 = 256;
const LENS: Camera =
    Camera { size: None, focal: [260.0, 262.0], centre: [155.0, 131.0], distortion: [-0.35, 0.12, 0.001, 0.0, 0.0] };

/// Lengths are in pitches.
#[derive(Clone, Copy)]
struct Board {
    counts: [u32; 2],
    is_staggered: bool,
    radius: f64,
    /// Negative for dark circles. A lamp adds up to 1,000 counts, unevenly.
    contrast: f64,
    /// In radians.
    tilt: f64,
}

const PLAIN: Board = Board { counts: [5, 4], is_staggered: false, radius: 0.3, contrast: -300.0, tilt: 0.6 };

impl Board {
    fn extent(&self) -> Vector2<f64> {
        vector![self.counts[0] * (1 + u32::from(self.is_staggered)) - 1, self.counts[1] - 1].cast()
    }

    /// The counts at a place on the board, where a pixel is `blur` wide.
    fn counts_at(&self, place: Vector2<f64>, blur: f64) -> Option<f64> {
        let is_within = |at: Vector2<f64>, margin: f64| at.min() >= -margin && (at - self.extent()).max() <= margin;
        let (sum, difference) = (((place.x + place.y) / 2.0).round(), ((place.x - place.y) / 2.0).round());
        let centre =
            if self.is_staggered { vector![sum + difference, sum - difference] } else { place.map(f64::round) };
        let ink = (0.5 + (self.radius - (place - centre).norm()) / blur).clamp(0.0, 1.0);
        let lamp = 1000.0 * (-(place.norm() / self.extent().norm()).powi(2) * 3.0).exp();
        is_within(place, 0.8).then(|| 8000.0 + lamp + if is_within(centre, 0.0) { self.contrast * ink } else { 0.0 })
    }

    /// Writes views at every turn, before round clutter, with noise and stuck pixels.
    fn render(&self, folder: &Path, views: u32) {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        let pixels = (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| [x, y].map(f64::from)));
        let rays: Vec<Vector3<f64>> = pixels.map(|pixel| LENS.ray(pixel).into()).collect();
        std::fs::create_dir(folder.join("views")).unwrap();
        for view in 0..views {
            let (angle, distance) = (2.4 * f64::from(view), 1.45 * (self.extent().norm() + 1.0));
            let turn = Rotation3::new(vector![angle.cos(), angle.sin(), 0.0] * self.tilt)
                * Rotation3::new(Vector3::z() * f64::from(view));
            let middle = vector![0.2 * (1.7 * angle).cos(), 0.1 * (1.7 * angle).sin(), 1.0] * distance;
            let shift = middle - turn * (self.extent() / 2.0).push(0.0);
            let to_board =
                Matrix3::from_columns(&[turn * Vector3::x(), turn * Vector3::y(), shift]).try_inverse().unwrap();
            let ranges = [0.0..320.0, 0.0..256.0, 4.0..14.0];
            let discs: [Vector3<f64>; 60] =
                std::array::from_fn(|_| ranges.clone().map(|range| random.random_range(range)).into());
            let picture = ImageBuffer::from_fn(WIDTH, HEIGHT, |x, y| {
                let place = to_board * rays[(y * WIDTH + x) as usize];
                let is_inside = |disc: &&Vector3<f64>| (disc.xy() - vector![x, y].cast()).norm() < disc.z;
                let clutter = discs.iter().find(is_inside).map_or(8000.0, |disc| 6000.0 + 12.0 * disc.x);
                let counts = self.counts_at(place.xy() / place.z, 2.0 * distance / LENS.focal[0]).unwrap_or(clutter);
                Luma([if random.random_bool(1e-3) { u16::MAX } else { counts as u16 + random.random_range(0..20) }])
            });
            picture.save(folder.join(format!("views/{view}.png"))).unwrap();
        }
    }

    fn folder(&self, views: u32) -> TempDir {
        let folder = TempDir::new().unwrap();
        self.render(folder.path(), views);
        folder
    }
}

/// The report, and the relative error of fx.
#[track_caller]
fn calibrate(folder: &Path, options: &str) -> (String, f64) {
    let report = succeed(folder, &format!("calibrate camera views --pitch 0.05 -o camera.yaml {options}")).stdout;
    let (report, camera) = (String::from_utf8(report).unwrap(), Camera::load(&folder.join("camera.yaml")).unwrap());
    assert_eq!(camera.size, Some(common::size(WIDTH.into(), HEIGHT.into())));
    for point in [[0.0, 0.0, 1.0], [0.4, 0.25, 1.0], [-0.4, -0.25, 1.0]] {
        let miss = (Vector2::from(camera.project(point)) - Vector2::from(LENS.project(point))).norm();
        assert!(miss < 1.5, "{options}: {miss} px off\n{report}");
    }
    (report, (camera.focal[0] / LENS.focal[0] - 1.0).abs())
}

#[test]
fn every_kind_of_board_gives_the_lens() {
    let boards = [
        (PLAIN, "5x4"),
        (Board { counts: [9, 6], radius: 0.2, contrast: 300.0, ..PLAIN }, "6x9"),
        (Board { counts: [4, 11], is_staggered: true, radius: 0.45, ..PLAIN }, "4x11"),
        (Board { counts: [3, 6], is_staggered: true, radius: 0.4, contrast: 300.0, tilt: 0.9 }, "6x3"),
    ];
    for (board, grid) in boards {
        let (report, error) = calibrate(board.folder(8).path(), &format!("--grid {grid}"));
        assert!(report.contains("8 of 8 views used, 0.0") && error < 0.005, "{grid}: {report}");
    }
}

#[test]
fn correcting_the_centres_of_large_circles_lowers_the_residual() {
    let folder = Board { counts: [4, 3], radius: 0.4, ..PLAIN }.folder(8);
    let [plain, corrected] = ["ellipse", "corrected"].map(|centres| {
        let (report, _) = calibrate(folder.path(), &format!("--grid 4x3 --centres {centres}"));
        report.split_once("used, ").unwrap().1[..5].parse::<f64>().unwrap()
    });
    assert!(corrected < 0.02 && corrected < 0.85 * plain, "{plain}, {corrected}");
}

#[test]
fn unusable_pictures_are_named_and_passed_over() {
    let folder = PLAIN.folder(8);
    let views = folder.path().join("views");
    GrayImage::new(WIDTH, HEIGHT).save(views.join("blank.png")).unwrap();
    GrayImage::new(1, 1).save(views.join("small.png")).unwrap();
    std::fs::write(views.join("cut.png"), &std::fs::read(views.join("0.png")).unwrap()[..500]).unwrap();
    let (report, _) = calibrate(folder.path(), "--grid 5x4");
    let lines =
        ["blank.png  no whole grid", "small.png  skipped: it is 1x1", "cut.png  skipped: can't read", "at 0.44 m"];
    assert!(lines.iter().all(|line| report.contains(line)) && report.contains("8 of 11 views"), "{report}");

    let sheet = image::open(folder.path().join("camera.detections.png")).unwrap().into_rgb8();
    let outlined = sheet.pixels().filter(|pixel| pixel[1] > 200 && pixel[0] == 0).count();
    assert!(sheet.width() == 3 * WIDTH && outlined > 8 * 20 * 30, "{outlined}");
}

#[test]
fn a_calibration_that_the_views_cannot_support_is_refused() {
    let run = |folder: &TempDir, options: &str, cause: &str| {
        fail(folder.path(), &format!("calibrate camera views -o camera.yaml {options}"), cause);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    };
    run(&Board { tilt: 0.0, ..PLAIN }.folder(6), "--grid 5x4 --pitch 1", "don't fix the focal length");
    let folder = PLAIN.folder(2);
    run(&folder, "--grid 5x4 --pitch 1", "shows in 2 of 2 pictures, and it takes 3");
    run(&folder, "--grid 4x3 --pitch 1", "check --grid");
    run(&folder, "--grid 5x1 --pitch 1", "3 or more circles");
    run(&folder, "--grid 5x4 --pitch -1", "pitch of -1");
    run(&folder, "--grid 5x4 --pitch 1 --picture views/0.png", "also an input");
}
