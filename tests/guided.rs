//! The paper's method, its variants, and the flow beneath it.

mod common;

use std::sync::{Arc, LazyLock};

use common::*;
use spikeglow::bench::Clip;
use spikeglow::sim::{Motion, MovingPhoto, sample_photo};
use spikeglow::{Cfa, FlowField, FlowPlanes, FlowSource, Guided, Method, Settings, flow_between};

static CLIP: LazyLock<Clip> = LazyLock::new(|| Clip::new(&CPU, size(200, 160), Cfa::Rggb, 100).unwrap());

fn score_with(guided: Guided) -> f64 {
    score(&CLIP, &Settings { guided, ..settings(Method::Guided, Cfa::Rggb, "50") })
}

#[test]
fn guided_beats_tfi_and_tfp_from_the_first_frame_to_the_last() {
    for frame in ["0", "3", "50", "99"] {
        let [tfi, tfp, guided] =
            [Method::Tfi, Method::Tfp, Method::Guided].map(|method| score(&CLIP, &settings(method, Cfa::Rggb, frame)));
        assert!(guided > tfi.max(tfp) + 3.0, "frame {frame}: {tfi}, {tfp}, {guided}");
    }
}

#[test]
fn the_other_flows_are_about_as_good() {
    let usual = score_with(Guided::default());
    let true_flow = FlowSource::Given(Arc::new(|_, side| {
        let (time, turn) = (9.0 * side as i32 as f32, 3e-4);
        let motion =
            |(x, y): (f32, f32)| [time * (0.3 - turn * (y - 80.0 + 6.0)), time * (-0.12 + turn * (x - 100.0 - 15.0))];
        Ok(FlowField {
            size: size(200, 160),
            motion: (0..200 * 160).map(|i| motion(((i % 200) as f32, (i / 200) as f32))).collect(),
        })
    }));
    for guided in [
        Guided { flow: true_flow, ..Guided::default() },
        Guided { flow: FlowSource::PerFrame, ..Guided::default() },
        Guided { planes: FlowPlanes::PerColour, ..Guided::default() },
        Guided { planes: FlowPlanes::PerColourHalfSize, ..Guided::default() },
    ] {
        let other = score_with(guided);
        assert!(other != usual && other > usual - 1.5, "{other} against {usual}");
    }
}

#[test]
fn each_ablation_costs_something() {
    let usual = score_with(Guided::default());
    assert!(score_with(Guided { tfp_window: Some(31), ..Guided::default() }) < usual - 1.0);
    assert!(score_with(Guided { temporal_search: false, ..Guided::default() }) < usual);
    let one_frame = |spatial_fill| {
        let guided = Guided { spatial_fill, ..Guided::default() };
        score(&CLIP, &Settings { guided, window: 1, ..settings(Method::Guided, Cfa::Rggb, "50") })
    };
    assert!(one_frame(false) < one_frame(true) - 5.0);
}

#[test]
fn flow_finds_small_and_large_motion_on_both_back_ends() {
    for (pan, engine) in [([0.4, -0.7], &CPU), ([-19.3, 11.6], &CPU), ([5.5, 2.25], &GPU)] {
        let scene = MovingPhoto::new(&sample_photo(), size(301, 203), Motion { pan, ..Motion::default() });
        let flow = flow_between(engine, &scene.at(0.0).into(), &scene.at(1.0).into()).unwrap();
        // Pixels near the edges leave the picture.
        let inner: Vec<_> = flow.motion.chunks(301).skip(20).take(163).flat_map(|row| &row[20..281]).collect();
        let error = inner.iter().map(|[x, y]| (x - pan[0]).hypot(y - pan[1])).sum::<f32>() / inner.len() as f32;
        assert!(error < 0.2, "{pan:?}: {error} px");
    }
}
