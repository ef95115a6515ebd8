//! The trackers' quality on small simulated scenes, clean and damaged.

mod common;

use std::collections::HashSet;

use common::*;
use rand::{RngExt, SeedableRng};
use spikeglow::bench::ThermalClip;
use spikeglow::io::Samples;
use spikeglow::metrics::track_quality;
use spikeglow::sim::{CameraPath, Material, ThermalFaults, ThermalScene};
use spikeglow::thermal::{Reversal, Sighting, Summary, TrackMethod, TrackSettings, TrackedFrame, Tracker};
use spikeglow::{Engine, Error};

fn scene(material: Material) -> ThermalScene {
    ThermalScene {
        size: size(256, 200),
        frames: 60,
        dots_per_frame: 1,
        speed: 2.0,
        material,
        ..ThermalScene::default()
    }
}

fn clip(material: Material) -> ThermalClip {
    ThermalClip::new(scene(material)).unwrap()
}

fn with(method: TrackMethod, step: u64) -> TrackSettings {
    TrackSettings { method, step, ..TrackSettings::default() }
}

fn track(engine: &Engine, clip: &ThermalClip, settings: &TrackSettings) -> (Vec<Sighting>, Summary) {
    let mut found = Vec::new();
    let summary = clip.track(engine, settings, |tracked| found.extend(tracked.sightings)).unwrap();
    (found, summary)
}

/// Nearly all the true sightings must be found, with hardly a stray.
#[track_caller]
fn holds(clip: &ThermalClip, settings: &TrackSettings) -> Summary {
    let (found, summary) = track(&CPU, clip, settings);
    let quality = clip.quality(&found, settings.step);
    assert!(quality.usable >= 0.93 && quality.strays <= 0.005, "{quality:?} with {settings:?}");
    summary
}

fn counts(samples: &mut Samples) -> &mut Vec<u16> {
    let Samples::Counts(counts) = samples else { panic!("the simulator gives counts") };
    counts
}

#[test]
fn centre_finds_most_sightings_on_each_material_at_each_step_with_or_without_a_log() {
    for material in [Material::Carpet, Material::Wood, Material::Wall, Material::Plastic] {
        let logged = clip(material);
        for clip in [&ThermalClip { aims: None, ..logged.clone() }, &logged] {
            for step in 1..=3 {
                assert!(holds(clip, &with(TrackMethod::Centre, step)).holds_dots());
            }
        }
    }
}

#[test]
fn lucas_kanade_follows_the_dots_with_or_without_a_log() {
    let logged = clip(Material::Carpet);
    for clip in [&ThermalClip { aims: None, ..logged.clone() }, &logged] {
        for step in [1, 3] {
            holds(clip, &with(TrackMethod::Lk, step));
        }
    }
}

#[test]
fn the_model_reversal_beats_none() {
    let clip = ThermalClip::new(ThermalScene { dots_per_frame: 3, ..scene(Material::Plastic) }).unwrap();
    let [none, model] = [Reversal::None, Reversal::Model].map(|reversal| {
        clip.quality(&track(&CPU, &clip, &TrackSettings { reversal, ..with(TrackMethod::Lk, 3) }).0, 3)
    });
    assert!(model.usable > 0.7 && model.strays < 0.01 && none.strays > 0.1, "{none:?}, {model:?}");
}

#[test]
fn the_summary_measures_the_material() {
    let (_, summary) = track(&CPU, &clip(Material::Wood), &TrackSettings::default());
    assert!((summary.spread - 0.35).abs() < 0.08 && (55.0 * summary.cooling - 1.0).abs() < 0.2, "{summary}");
    assert!(summary.frames == 60 && summary.aims == Some(59) && (3.0..4.5).contains(&summary.noise), "{summary}");
}

#[test]
fn the_back_ends_and_any_thread_count_give_the_same_tracks() {
    let faults = ThermalFaults { stuck: 0.001, freeze_every: Some(10), freeze_length: 3 };
    let scene = ThermalScene { size: size(173, 131), frames: 18, dots_per_frame: 2, faults, ..scene(Material::Wood) };
    let clip = ThermalClip::new(scene).unwrap();
    for settings in [with(TrackMethod::Centre, 1), with(TrackMethod::Lk, 1)] {
        let [cpu, alone, gpu] = [&*CPU, &Engine::cpu(1).unwrap(), &GPU].map(|engine| track(engine, &clip, &settings).0);
        assert!(cpu == alone && cpu.len() > 150);
        assert_eq!(cpu.len(), gpu.len());
        for (a, b) in cpu.iter().zip(&gpu) {
            let miss = (a.place[0] - b.place[0]).hypot(a.place[1] - b.place[1]);
            assert!(
                (a.track, a.frame) == (b.track, b.frame) && miss < 0.02 && (a.zncc - b.zncc).abs() < 1e-3,
                "{a:?}, {b:?}"
            );
        }
    }
}

#[test]
fn unwritten_memory_never_reaches_a_track() {
    let clip = ThermalClip::new(ThermalScene { size: size(99, 71), frames: 6, ..scene(Material::Wood) }).unwrap();
    let (poisoned, settings) = (Engine::checked_against(&CPU).unwrap(), with(TrackMethod::Lk, 1));
    assert_eq!(track(&poisoned, &clip, &settings), track(&CPU, &clip, &settings));
}

#[test]
fn tracks_cross_freezes_among_stuck_pixels() {
    let faults = ThermalFaults { stuck: 0.002, freeze_every: Some(25), freeze_length: 8 };
    let clip = ThermalClip::new(ThermalScene { faults, ..scene(Material::Carpet) }).unwrap();
    for method in [TrackMethod::Centre, TrackMethod::Lk] {
        holds(&clip, &with(method, 1));
        let (found, _) = track(&CPU, &clip, &with(method, 1));
        let [before, after] = [24, 33]
            .map(|frame| found.iter().filter(|dot| dot.frame == frame).map(|dot| dot.track).collect::<HashSet<_>>());
        let crossed = before.intersection(&after).count();
        assert!(4 * crossed >= 3 * before.len() && crossed >= 12, "{method}: {crossed} of {}", before.len());
    }
}

#[test]
fn garbled_frames_are_left_out_and_bridged() {
    let (mut clip, mut random) = (clip(Material::Carpet), rand_pcg::Pcg64Mcg::seed_from_u64(1));
    let whole = track(&CPU, &clip, &TrackSettings::default()).1;
    counts(&mut clip.frames[20].1).fill_with(|| random.random());
    counts(&mut clip.frames[40].1)[256 * 100..].fill(0);
    clip.truth.retain(|dot| dot.frame != 20 && dot.frame != 40);
    let summary = holds(&clip, &TrackSettings::default());
    assert!(summary.corrupt == 2 && summary.tracks.abs_diff(whole.tracks) <= 1, "{summary}");
}

#[test]
fn temperatures_and_eight_bits_under_gain_control_are_tracked() {
    let (mut kelvins, mut bytes) = (clip(Material::Wall), clip(Material::Wall));
    for (_, frame) in &mut kelvins.frames {
        *frame = Samples::Floats(counts(frame).iter().map(|&count| 75.0 + 0.01 * f32::from(count)).collect());
    }
    for (_, frame) in &mut bytes.frames {
        let [low, high] = frame.range();
        counts(frame)
            .iter_mut()
            .for_each(|count| *count = (255.0 * (f32::from(*count) - low) / (high - low)).round() as u16);
    }
    let noise = holds(&kelvins, &TrackSettings::default()).noise;
    assert!((0.03..0.045).contains(&noise), "{noise}");
    holds(&bytes, &TrackSettings::default());
}

#[test]
fn tiny_and_odd_sizes_work() {
    for (width, height) in [(1, 1), (2, 3), (300, 1), (1, 300), (17, 15), (33, 47)] {
        let scene = ThermalScene { size: size(width, height), frames: 8, speed: 0.5, ..scene(Material::Carpet) };
        let clip = ThermalClip::new(scene).unwrap();
        for method in [TrackMethod::Centre, TrackMethod::Lk] {
            let (found, summary) = track(&CPU, &clip, &with(method, 1));
            assert!(summary.frames == 8 && found.iter().flat_map(|dot| dot.place).all(f32::is_finite), "{summary}");
        }
    }
    let odd = ThermalClip::new(ThermalScene { size: size(161, 119), ..scene(Material::Carpet) }).unwrap();
    holds(&odd, &TrackSettings::default());
}

#[test]
fn dots_that_pile_up_in_a_small_frame_are_told_apart() {
    let scene = ThermalScene {
        size: size(80, 60),
        frames: 200,
        dots_per_frame: 4,
        speed: 1.0,
        seed: 3,
        ..ThermalScene::default()
    };
    let clip = ThermalClip::new(scene).unwrap();
    let quality = clip.quality(&track(&CPU, &clip, &TrackSettings::default()).0, 1);
    assert!(quality.usable > 0.42 && quality.strays < 0.045, "{quality:?}");
}

#[test]
fn tracks_stay_whole_as_a_small_view_circles_over_its_old_dots() {
    let scene =
        ThermalScene { size: size(128, 96), frames: 1200, dots_per_frame: 1, sway: 0.3, ..ThermalScene::default() };
    let (_, summary) = track(&CPU, &ThermalClip::new(scene).unwrap(), &TrackSettings::default());
    assert!(summary.tracks.abs_diff(scene.dots()) < 25, "{summary}");
}

#[test]
fn slots_are_used_again_after_8192_dots() {
    let scene =
        ThermalScene { frames: 560, dots_per_frame: 16, speed: 6.0, path: CameraPath::Line, ..ThermalScene::default() };
    let (engine, log) = (Engine::cpu(2).unwrap(), scene.aims().collect());
    let mut tracker = Tracker::new(&engine, scene.size, Some(log), &TrackSettings::default()).unwrap();
    engine.take_costs();
    let (mut found, mut truth) = (Vec::new(), Vec::new());
    let mut keep = |tracked: TrackedFrame| {
        found.extend(tracked.sightings.into_iter().filter(|dot| dot.frame >= 500));
        Ok::<_, Error>(())
    };
    for frame in scene.film().unwrap() {
        tracker.push(frame.index, &Samples::Counts(frame.counts), &mut keep).unwrap();
        truth.extend(frame.sightings.into_iter().filter(|dot| dot.frame >= 500));
    }
    let (summary, quality) = (tracker.finish(&mut keep).unwrap(), track_quality(&found, &truth, truth.len() as u64));
    assert!(summary.tracks > 8500 && quality.usable > 0.7 && quality.strays < 0.02, "{quality:?}\n{summary}");
    assert_eq!(engine.take_costs().allocations, 0);
}

#[test]
fn metal_and_a_bare_surface_hold_no_dots() {
    for scene in [scene(Material::Metal), ThermalScene { power: 0.0, ..scene(Material::Carpet) }] {
        let logged = ThermalClip::new(scene).unwrap();
        for clip in [&ThermalClip { aims: None, ..logged.clone() }, &logged] {
            let (_, summary) = track(&CPU, clip, &TrackSettings::default());
            assert!(!summary.holds_dots() && summary.to_string().contains("The surface holds no dots"), "{summary}");
        }
    }
}
