//! The galvo's calibration, its file, and the patterns made from it.

mod common;

use std::path::Path;

use common::{fail, size, succeed};
use nalgebra::{Matrix2, Vector2, matrix};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use spikeglow::io::{LogUnit, ProjectionLog, Samples, ThermalVideo};
use spikeglow::thermal::{Camera, Direction, Galvo, GalvoFit};
use tempfile::TempDir;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/galvo-1.json");
const WIDTH: usize = 320;
const HEIGHT: usize = 256;
const PINHOLE: Camera = Camera { size: None, focal: [300.0; 2], centre: [160.0, 128.0], distortion: [0.0; 5] };

/// A galvo before a tilted wall.
#[derive(Clone, Copy)]
struct Rig {
    axes: Matrix2<f64>,
    camera: Camera,
}

const UPRIGHT: Rig = Rig { axes: matrix![1.0, 0.0; 0.0, 1.0], camera: PINHOLE };

impl Rig {
    fn every_way_round() -> impl Iterator<Item = Self> {
        let signs = [[1.0, 1.0], [-1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]];
        signs
            .into_iter()
            .flat_map(|[x, y]| [matrix![x, 0.0; 0.0, y], matrix![0.0, x; y, 0.0]])
            .map(|axes| Self { axes, ..UPRIGHT })
    }

    fn pixel(&self, volts: [f64; 2]) -> Vector2<f64> {
        let [x, y] = (self.axes * Vector2::from(volts)).into();
        self.camera.project([0.2 * x + 0.01 * y, 0.18 * y - 0.015 * x, 1.0 + 0.03 * x - 0.02 * y]).into()
    }

    /// Every sixth dot is missed and five are spurious. The wall is uneven, and has stuck pixels and noise.
    fn frames(&self, log: &ProjectionLog, instants: impl Iterator<Item = f64>) -> Vec<u16> {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        let landed = log.rows().iter().enumerate().filter(|(index, _)| index % 6 != 4);
        let mut dots: Vec<_> = landed.map(|(_, &(time, volts))| (time, self.pixel(volts))).collect();
        dots.extend((0..5).map(|time| (f64::from(time), Vector2::from_fn(|_, _| random.random_range(10.0..240.0)))));
        let wall = |at: usize| if at % 997 == 5 { 6e4 } else { 7000.0 + 150.0 * ((at % WIDTH) as f64 / 40.0).sin() };
        let frames = instants.flat_map(|now| {
            let mut frame: Vec<f64> = (0..WIDTH * HEIGHT).map(|at| wall(at) + random.random_range(0.0..12.0)).collect();
            for (time, place) in dots.iter().filter(|dot| dot.0 < now) {
                let variance = 3.0 + 0.15 * (now - time);
                let [columns, rows] = [place.x, place.y].map(|at| (at - 12.0) as usize..(at + 12.0) as usize);
                for (x, y) in
                    rows.flat_map(|y| columns.clone().map(move |x| (x, y))).filter(|at| at.0 < WIDTH && at.1 < HEIGHT)
                {
                    let distance = (Vector2::new(x, y).cast() - place).norm_squared();
                    frame[y * WIDTH + x] += 700.0 / variance * f64::exp(-distance / (2.0 * variance));
                }
            }
            frame.into_iter().map(|counts| counts as u16)
        });
        frames.collect()
    }

    fn picture(&self, log: &ProjectionLog) -> Vec<u16> {
        self.frames(log, [30.0].into_iter())
    }

    /// How many pixels off a calibration is, at worst.
    fn error(&self, galvo: &Galvo) -> f64 {
        let probes = [[0.0, 0.0], [1.3, 1.1], [-1.3, 1.2], [1.0, -1.3], [-1.2, -1.0]];
        probes
            .map(|volts| (Vector2::from(galvo.pixel_of(volts)).cast() - self.pixel(volts)).norm())
            .into_iter()
            .fold(0.0, f64::max)
    }
}

/// Row by row, two dots a frame.
fn regular_grid(side: u32) -> ProjectionLog {
    let volts = |step: u32| 3.2 * f64::from(step) / f64::from(side - 1) - 1.6;
    let rows = (0..side * side).map(|at| (f64::from(at) / 2.0, [volts(at % side), volts(at / side)]));
    ProjectionLog::new(LogUnit::Volts, rows.collect())
}

fn uneven_grid(reach: f64) -> ProjectionLog {
    Galvo::calibration_grid(size(7, 5), [[-reach; 2], [reach; 2]], 2).unwrap()
}

fn measure(frames: Vec<u16>, log: &ProjectionLog, axes: Option<[Direction; 2]>) -> Result<GalvoFit, String> {
    let mut video = ThermalVideo::from_samples(size(WIDTH as u64, HEIGHT as u64), Samples::Counts(frames));
    GalvoFit::measure(&mut video, log, None, axes).map_err(|error| error.to_string())
}

#[test]
fn one_picture_of_the_uneven_grid_settles_any_axes_even_when_it_overflows_the_frame() {
    for (rig, reach) in Rig::every_way_round().flat_map(|rig| [(rig, 1.6), (rig, 2.6)]) {
        let log = uneven_grid(reach);
        let fit = measure(rig.picture(&log), &log, None).unwrap();
        assert!(rig.error(&fit.galvo) < 0.3 && fit.residual < 0.3, "{} {}", rig.error(&fit.galvo), fit.residual);
        assert!(reach > 2.0 || (28..=29).contains(&fit.found), "{}", fit.found);
    }
}

#[test]
fn the_order_in_a_video_settles_a_regular_grid_whatever_the_clocks_differ_by() {
    let log = regular_grid(5);
    for (rig, lead) in Rig::every_way_round().zip([0, 3].into_iter().cycle()) {
        let fit = measure(rig.frames(&log, (-lead..16).map(f64::from)), &log, None).unwrap();
        assert!(rig.error(&fit.galvo) < 0.3 && fit.found >= 20, "{} {}", rig.error(&fit.galvo), fit.found);
    }
}

#[test]
fn one_picture_of_a_regular_grid_needs_its_axes_stated() {
    let (log, rig) = (regular_grid(7), Rig { axes: matrix![0.0, -1.0; 1.0, 0.0], ..UPRIGHT });
    assert!(measure(rig.picture(&log), &log, None).err().unwrap().contains("mirrored"));
    let fit = measure(rig.picture(&log), &log, Some([Direction::Down, Direction::Left])).unwrap();
    assert!(rig.error(&fit.galvo) < 0.3, "{}", rig.error(&fit.galvo));
}

#[test]
fn a_loose_fit_among_many_warm_spots_is_refused() {
    let (log, mut random) = (uneven_grid(1.6), rand_pcg::Pcg64::seed_from_u64(2));
    let mut near = |reach: f64| [(); 2].map(|()| random.random_range(-reach..reach));
    let mut shown: Vec<_> = log
        .rows()
        .iter()
        .map(|&(time, volts)| (time, (Vector2::from(volts) + Vector2::from(near(0.045))).into()))
        .collect();
    let picture = |rows: &[_]| UPRIGHT.picture(&ProjectionLog::new(LogUnit::Volts, rows.into()));
    assert!(measure(picture(&shown), &log, None).unwrap().residual > 1.0);
    shown.extend((0..60).map(|_| (20.0, near(1.6))));
    assert!(measure(picture(&shown), &log, None).err().unwrap().contains("busy"));
}

#[test]
fn a_log_of_other_dots_is_refused() {
    let on_a_line = ProjectionLog::new(LogUnit::Volts, (0..12).map(|at| (0.0, [f64::from(at) / 8.0; 2])).collect());
    let (regular, uneven) = (regular_grid(5), uneven_grid(1.6));
    for (shown, logged) in [(&regular, &uneven), (&uneven, &regular), (&on_a_line, &on_a_line)] {
        let refusal = measure(UPRIGHT.picture(shown), logged, None).err().unwrap();
        assert!(refusal.contains("don't match"), "{refusal}");
    }
}

#[test]
fn the_commands_lead_from_a_grid_through_a_wide_lens_to_a_pattern() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name);
    let rig = Rig { camera: Camera { distortion: [-0.4, 0.15, 0.0, 0.0, 0.0], ..PINHOLE }, ..UPRIGHT };
    rig.camera.save(&path("camera.yaml")).unwrap();
    succeed(folder.path(), "pattern grid --vx -2.4,2.4 --vy -2,2 -o grid.csv");
    let counts = rig.picture(&ProjectionLog::read(&path("grid.csv")).unwrap());
    let picture = image::ImageBuffer::<image::Luma<u16>, _>::from_raw(WIDTH as u32, HEIGHT as u32, counts);
    picture.unwrap().save(path("grid.png")).unwrap();

    let report = succeed(folder.path(), "calibrate galvo grid.png --dots grid.csv --camera camera.yaml -o galvo.json");
    assert!(String::from_utf8_lossy(&report.stdout).contains("vy from -2.000 to 2.000 V moves the dot down"));
    assert!(rig.error(&Galvo::load(&path("galvo.json")).unwrap()) < 0.3);
    succeed(folder.path(), "pattern dots --galvo galvo.json --dots-per-frame 3 --frames 10 -o dots.csv");
    let text = std::fs::read_to_string(path("dots.csv")).unwrap();
    assert!(text.starts_with("time,vx,vy\n0,") && text.lines().count() == 31, "{text}");

    fail(folder.path(), "pattern dots --galvo galvo.json --dots-per-frame 0 -o dots.csv", "can't have 0 dots");
    fail(folder.path(), "pattern dots --galvo camera.yaml -o dots.csv", "as a galvo");
    fail(folder.path(), "pattern grid --vx 1,1 --vy 0,1 -o grid.csv", "range of volts is empty");
    for command in ["pattern", "pattern grid", "pattern dots", "calibrate galvo"] {
        let help = String::from_utf8(succeed(folder.path(), &format!("{command} --help")).stdout).unwrap();
        assert!(help.contains("harm") && help.contains("hardware"), "{help}");
    }
}

#[test]
fn a_pattern_is_even_in_time_and_space_and_keeps_to_the_range_and_the_frame() {
    let galvo = Galvo::load(Path::new(STORED)).unwrap();
    let (log, [low, high]) = (galvo.pattern(500, 4).unwrap(), galvo.range());
    let places: Vec<Vector2<f32>> = log.rows().iter().map(|row| galvo.pixel_of(row.1).into()).collect();
    let mut cells = [0; 16];
    for (index, (&(time, volts), place)) in log.rows().iter().zip(&places).enumerate() {
        assert_eq!(time, index as f64 / 4.0);
        assert!((0..2).all(|axis| (low[axis]..=high[axis]).contains(&volts[axis])));
        assert!(place.min() >= 8.0 && place.x < 632.0 && place.y < 504.0);
        assert!(places[index.saturating_sub(60)..index].iter().all(|recent| (recent - place).norm() > 25.0));
        cells[((volts[0] + 2.0).min(3.9) as usize) * 4 + ((volts[1] + 1.5) / 0.75) as usize] += 1;
    }
    assert_eq!(places.len(), 2000);
    assert!(cells[..12].iter().all(|count: &i32| count.abs_diff(cells[0]) < 8), "{cells:?}");
}

#[test]
fn a_file_of_version_1_opens_and_a_later_one_asks_for_an_upgrade() {
    let galvo = Galvo::load(Path::new(STORED)).unwrap();
    // Undistorted, it is at (324, 376), where the lens shrinks by 0.45%.
    assert_eq!(galvo.pixel_of([0.0, 1.0]).map(|part| (part * 100.0).round()), [32398.0, 37546.0]);
    assert!((4..400).all(|volts| galvo.pixel_of([-f64::from(volts), 0.0])[0] > 640.0));

    let folder = TempDir::new().unwrap();
    let path = folder.path().join("galvo.json");
    galvo.save(&path).unwrap();
    assert_eq!(Galvo::load(&path).unwrap(), galvo);
    std::fs::write(&path, std::fs::read_to_string(STORED).unwrap().replace("\"version\": 1", "\"version\": 2"))
        .unwrap();
    assert!(Galvo::load(&path).unwrap_err().to_string().contains("upgrade"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(128) })]

    #[test]
    fn a_damaged_file_is_refused_or_still_usable(at: prop::sample::Index, byte in prop::sample::select(&b"0123456789e-.,\"]x\xff"[..])) {
        let (folder, mut bytes) = (TempDir::new().unwrap(), std::fs::read(STORED).unwrap());
        let (path, at) = (folder.path().join("galvo.json"), at.index(bytes.len() - 1));
        std::fs::write(&path, &bytes[..at]).unwrap();
        prop_assert!(Galvo::load(&path).is_err());
        bytes[at] = byte;
        std::fs::write(&path, &bytes).unwrap();
        match Galvo::load(&path).and_then(|galvo| galvo.pattern(2, 2)) {
            Ok(log) => prop_assert!(log.rows().iter().all(|row| row.1.iter().all(|volts| volts.is_finite()))),
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 1),
        }
    }
}
