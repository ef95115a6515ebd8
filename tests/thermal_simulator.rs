//! The thermal simulator's frames agree with its truth, and with the physics that it claims.

mod common;

use std::fs;

use common::*;
use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use spikeglow::sim::{CameraPath, Material, Pose, SimulatedFrame, ThermalFaults, ThermalScene};
use spikeglow::thermal::Camera;
use tempfile::TempDir;

fn small(frames: u64) -> ThermalScene {
    ThermalScene { size: size(160, 128), frames, ..ThermalScene::default() }
}

fn film(scene: ThermalScene) -> Vec<SimulatedFrame> {
    scene.film().unwrap().collect()
}

/// A film, and what its dots add to each frame.
fn film_and_rises(scene: ThermalScene) -> (Vec<SimulatedFrame>, Vec<Vec<f64>>) {
    let (frames, bare) = (film(scene), film(ThermalScene { power: 0.0, ..scene }));
    let rises = frames.iter().zip(&bare).map(|(frame, bare)| difference(frame, bare)).collect();
    (frames, rises)
}

fn difference(one: &SimulatedFrame, other: &SimulatedFrame) -> Vec<f64> {
    one.counts.iter().zip(&other.counts).map(|(&one, &other)| f64::from(one) - f64::from(other)).collect()
}

fn deviation(values: &[f64]) -> f64 {
    nalgebra::DVector::from_column_slice(values).variance().sqrt()
}

/// The sum, the centroid and the variance along an axis, of the pixels of a `small` image within a reach of a place.
fn moments(rises: &[f64], about: [f32; 2], reach: f64) -> (f64, [f64; 2], f64) {
    let pixels = rises.iter().zip(0..).map(|(&rise, pixel)| (rise, f64::from(pixel % 160), f64::from(pixel / 160)));
    let near: Vec<_> =
        pixels.filter(|(_, x, y)| (x - f64::from(about[0])).hypot(y - f64::from(about[1])) < reach).collect();
    let sum = |weight: &dyn Fn(f64, f64) -> f64| near.iter().map(|&(rise, x, y)| rise * weight(x, y)).sum::<f64>();
    let mass = sum(&|_, _| 1.0);
    let centroid = [sum(&|x, _| x) / mass, sum(&|_, y| y) / mass];
    (mass, centroid, sum(&|x, y| (x - centroid[0]).powi(2) + (y - centroid[1]).powi(2)) / mass / 2.0)
}

#[test]
fn a_true_sighting_is_the_centroid_of_its_blob() {
    let (frames, rises) = film_and_rises(ThermalScene { dots_per_frame: 1, speed: 6.0, ..small(14) });
    let mut checked = 0;
    for (frame, rises) in frames.iter().zip(&rises) {
        for dot in &frame.sightings {
            let [x, y] = dot.place;
            let near = frame.sightings.iter().filter(|other| (other.place[0] - x).hypot(other.place[1] - y) < 30.0);
            if near.count() == 1 && (15.0..145.0).contains(&x) && (15.0..113.0).contains(&y) {
                let (_, centroid, _) = moments(rises, dot.place, 15.0);
                assert!((centroid[0] - f64::from(x)).hypot(centroid[1] - f64::from(y)) < 0.02, "{dot:?}: {centroid:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 10, "{checked}");
}

#[test]
fn heat_spreads_and_cools_at_the_materials_rates() {
    let scene = ThermalScene { path: CameraPath::Still, relief: 0.0, dots_per_frame: 1, ..small(9) };
    let (frames, rises) = film_and_rises(ThermalScene { material: Material::Plastic, power: 0.3, ..scene });
    let room = |[x, y]: [f32; 2]| {
        let others = frames[8].sightings.iter().map(|other| (other.place[0] - x).hypot(other.place[1] - y));
        others.filter(|&apart| apart > 0.0).fold(2.0 * x.min(y).min(159.0 - x).min(127.0 - y), f32::min)
    };
    let alone = frames[2].sightings.iter().map(|dot| dot.place).max_by(|&a, &b| room(a).total_cmp(&room(b))).unwrap();
    let [(heat, _, variance), (later_heat, _, later_variance)] =
        [3, 8].map(|frame| moments(&rises[frame], alone, 14.0));
    assert!((later_variance - variance - 5.0 * 0.7).abs() < 0.2, "{variance} {later_variance}");
    assert!((later_heat / heat - (-5.0 / 40f64).exp()).abs() < 0.01, "{heat} {later_heat}");
}

#[test]
fn dots_last_by_their_material() {
    let life = |material| {
        let frames = film(ThermalScene { material, path: CameraPath::Still, size: size(16, 16), ..small(700) });
        frames.iter().filter(|frame| frame.sightings.first().is_some_and(|dot| dot.track == 0)).count()
    };
    let lives = [Material::Metal, Material::Plastic, Material::Wall, Material::Carpet].map(life);
    assert!((1..=2).contains(&lives[0]) && lives[1] > 100 && lives[2] > 100 && lives[3] > 2 * lives[1], "{lives:?}");
}

#[test]
fn dots_land_near_their_aims_and_stay_on_a_surface_that_the_poses_explain() {
    let scene = ThermalScene { path: CameraPath::Still, dots_per_frame: 200, ..small(2) };
    let misses = scene.aims().zip(film(scene).remove(1).sightings).map(|(aim, dot)| aim.place[0] - dot.place[0]);
    assert!((deviation(&misses.map(f64::from).collect::<Vec<_>>()) - 0.7).abs() < 0.1);

    let scene = ThermalScene { speed: 2.0, ..small(31) };
    let (frames, camera) = (film(scene), scene.camera());
    let rays = |frame: &SimulatedFrame, track| {
        let Pose { position, rotation: [w, x, y, z] } = frame.pose;
        let place = frame.sightings.iter().find(|dot| dot.track == track)?.place;
        let ray = UnitQuaternion::new_normalize(Quaternion::new(w, x, y, z))
            * Vector3::from(camera.ray(place.map(f64::from)));
        Some((Vector3::from(position), ray))
    };
    let meetings = (0..16).filter_map(|track| rays(&frames[10], track).zip(rays(&frames[30], track)));
    let depths: Vec<f64> = meetings
        .map(|((eye, ray), (other_eye, other_ray))| {
            let (between, normal) = (other_eye - eye, ray.cross(&other_ray));
            assert!(between.dot(&normal.normalize()).abs() * camera.focal[0] < 0.02, "the rays miss each other");
            (eye + ray * between.cross(&other_ray).dot(&normal) / normal.norm_squared()).z
        })
        .collect();
    assert!(depths.len() > 5 && depths.iter().all(|depth| (depth - 1.0).abs() < 0.06), "{depths:?}");
    assert!(deviation(&depths) > 0.005, "{depths:?}");
}

#[test]
fn noise_is_as_strong_as_asked() {
    let frames = film(ThermalScene { dots_per_frame: 0, noise: 10.0, ..small(2) });
    let (found, with_rows_and_columns) = (deviation(&difference(&frames[1], &frames[0])), 10.0 * 1.13f64.sqrt());
    assert!((found / 2f64.sqrt() - with_rows_and_columns).abs() < 0.3, "{found}");
}

#[test]
fn texture_moves_with_the_surface() {
    let scene = ThermalScene { dots_per_frame: 0, relief: 0.0, sway: 0.0, path: CameraPath::Line, ..small(9) };
    let (frames, bare) = (film(ThermalScene { texture: 1.0, ..scene }), film(scene));
    let [first, last] = [0, 8].map(|frame| difference(&frames[frame], &bare[frame]));
    let moved =
        (Vector3::from(frames[8].pose.position) - Vector3::from(frames[0].pose.position)) * scene.camera().focal[0];
    assert!((moved.norm() - 24.0).abs() < 1e-9);
    let shift = moved.y.round() as isize * 160 + moved.x.round() as isize;
    let inner = (30..98).flat_map(|y| (30..130).map(move |x| y * 160 + x));
    let change: Vec<f64> = inner.map(|pixel: usize| last[pixel] - first[pixel.wrapping_add_signed(shift)]).collect();
    assert!(deviation(&first) > 50.0 && deviation(&change) < 0.06 * deviation(&first));
}

#[test]
fn faults_change_only_their_own_pixels_and_frames() {
    let faults = ThermalFaults { stuck: 0.01, freeze_every: Some(6), freeze_length: 2 };
    let (frames, sound) = (film(ThermalScene { faults, ..small(13) }), film(small(13)));
    let frozen: Vec<u64> = frames.iter().filter(|frame| frame.frozen).map(|frame| frame.index).collect();
    assert_eq!(frozen, [6, 7, 12]);
    assert!(frames[7].counts == frames[5].counts && frames[7].sightings.is_empty());
    assert_eq!(frames[8].sightings, sound[8].sightings);
    let stuck: Vec<usize> = (0..160 * 128).filter(|&pixel| frames[3].counts[pixel] != sound[3].counts[pixel]).collect();
    assert_eq!(stuck.len(), 205);
    assert!(stuck.iter().all(|&pixel| frames[0].counts[pixel] == frames[10].counts[pixel]));
}

#[test]
fn any_size_and_the_harshest_settings_work() {
    for (width, height) in [(1, 1), (1, 70), (70, 1), (33, 33)] {
        let scene = ThermalScene { size: size(width, height), dots_per_frame: 50, texture: 2.0, ..small(25) };
        for scene in
            [scene, ThermalScene { speed: 100.0, sway: 5.0, aim_error: 50.0, relief: 0.15, power: 20.0, ..scene }]
        {
            for frame in film(scene) {
                assert_eq!(frame.counts.len() as u64, width * height);
                assert!(frame.sightings.iter().all(|dot| dot.place.iter().all(|place| (-0.5..70.0).contains(place))));
            }
        }
    }
}

#[test]
fn the_command_writes_the_librarys_video_on_any_number_of_threads() {
    let folder = TempDir::new().unwrap();
    let (at, scene) = (folder.path(), ThermalScene { seed: 5, ..small(4) });
    let frames = film(scene);
    assert_ne!(frames[0].counts, film(small(1))[0].counts);
    for threads in ["1", "3"] {
        let mut command = command(at, "simulate thermal --size 160x128 --frames 4 --seed 5 -o made/here");
        assert!(command.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
        let array = npyz::NpyFile::new(fs::File::open(at.join("made/here/frames.npy")).unwrap()).unwrap();
        assert_eq!(array.shape(), [4, 128, 160]);
        assert!(array.into_vec::<u16>().unwrap().iter().eq(frames.iter().flat_map(|frame| &frame.counts)));
    }
    let table = |name: &str| fs::read_to_string(at.join("made/here").join(name)).unwrap();
    let [x, y] = frames[3].sightings[5].place;
    assert!(table("true-tracks.csv").ends_with(&format!("\n5,3,{x:.3},{y:.3}\n")));
    assert!(table("dots.csv").starts_with("time,x,y\n0.25"));
    assert_eq!([table("dots.csv"), table("true-poses.csv")].map(|text| text.lines().count()), [7, 5]);
    assert_eq!(Camera::load(&at.join("made/here/camera.yaml")).unwrap(), scene.camera());
}

#[test]
fn the_command_refuses_bad_settings_and_spares_a_real_recording() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("frames.npy"), "real").unwrap();
    fail(folder.path(), "simulate thermal -o .", "not from a simulation");
    fail(folder.path(), "simulate thermal -o frames.npy", "can't make the folder");
    fail(folder.path(), "simulate thermal -o new --speed -1", "--speed -1 is out of range");
    fail(folder.path(), "simulate thermal -o new --noise NaN", "--noise NaN is out of range");
    fail(folder.path(), "simulate thermal -o new --frames 0", "--frames takes 1");
    fail(folder.path(), "simulate thermal -o new --freeze-every 0", "would never end");
    assert_eq!(
        (folder.path().read_dir().unwrap().count(), fs::read(folder.path().join("frames.npy")).unwrap().len()),
        (1, 4)
    );
}
