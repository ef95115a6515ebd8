//! The shipped networks' pictures, the runtime's tiles, and weights files.

mod common;

use std::path::Path;
use std::sync::Arc;

use common::*;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use spikeglow::bench::{Clip, ThermalClip};
use spikeglow::metrics::psnr;
use spikeglow::nn::{Architecture, CountRange, Layer, Task, Weights, apply};
use spikeglow::sim::{CameraPath, Material, ThermalScene};
use spikeglow::thermal::{Reversal, TrackMethod, TrackSettings};
use spikeglow::{Cfa, Method};
use tempfile::TempDir;

const SHIPPED: [&str; 4] = ["net", "ssl-colour", "ssl-grey", "reversal"];

fn in_repository(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn shipped(name: &str) -> Arc<Weights> {
    Arc::new(Weights::load(&in_repository(&format!("assets/{name}.safetensors"))).unwrap())
}

/// Grey `ssl` with one layer, whose first channel is the mean of the 41 frames.
fn window_mean() -> Weights {
    let layer = Layer {
        input: 0,
        skip: None,
        frames: 41,
        frame_step: 1,
        side: 1,
        step: 1,
        channels: 16,
        enlarge: false,
        slope: 1.0,
    };
    let task = Task::Ssl { colour: false };
    let rows = std::iter::repeat_n(1.0 / 41.0, 41).chain([Task::USUAL_RATE]);
    let matrix =
        rows.flat_map(|weight| (0..16).map(move |channel| if channel == 0 { weight / task.gain() } else { 0.0 }));
    Weights::new(Architecture { task, layers: vec![layer] }, vec![matrix.collect()]).unwrap()
}

#[test]
fn the_shipped_weights_are_small() {
    let size = |name| in_repository(&format!("assets/{name}.safetensors")).metadata().unwrap().len();
    assert!(SHIPPED.map(size).iter().sum::<u64>() < 5_000_000);
}

/// The sample photo is not among those that the networks trained on.
#[test]
fn the_networks_improve_on_what_they_start_from_in_every_pattern() {
    for cfa in [Cfa::None, Cfa::Rggb, Cfa::Bggr, Cfa::Grbg, Cfa::Gbrg] {
        let clip = Clip::new(&CPU, size(131, 97), cfa, 128).unwrap();
        let [tfi, tfp, ssl, fusion, net] = [Method::Tfi, Method::Tfp, Method::Ssl, Method::Fusion, Method::Net]
            .map(|method| score(&clip, &settings(method, cfa, "63:70:5")));
        println!("{cfa:?}: tfi {tfi:.2}, tfp {tfp:.2}, ssl {ssl:.2}, fusion {fusion:.2}, net {net:.2}");
        assert!(ssl > tfi.max(tfp) + 3.0 && net > fusion + 0.3, "{cfa:?}");
    }
}

#[test]
fn tiles_leave_no_seams() {
    let (size, mut random) = (size(150, 97), rand_pcg::Pcg64Mcg::seed_from_u64(1));
    for name in SHIPPED {
        let weights = shipped(name);
        let planes = weights.architecture().task.input().iter().product::<u32>() as usize;
        let input: Vec<f32> = (0..planes * size.pixels()).map(|_| random.random_range(-0.5..0.5)).collect();
        let whole = apply(&CPU, &weights, size, &input).unwrap();
        // Room for the planes, but not for a tile of all of them with its margin.
        let limited = spikeglow::Engine::cpu(0).unwrap().with_buffer_limit(4 * planes * 160 * 97);
        assert!(apply(&limited, &weights, size, &input).unwrap() == whole, "{name}");
        assert!(limited.take_costs().kernels["nn/gather"].dispatches > 1, "{name}");
    }
}

#[test]
fn the_net_reversal_takes_a_frame_back_and_spares_lucas_kanade_strays() {
    let scene = ThermalScene {
        size: size(200, 160),
        frames: 40,
        dots_per_frame: 1,
        material: Material::Wood,
        speed: 1.5,
        ..ThermalScene::default()
    };
    let settings = |reversal| TrackSettings {
        method: TrackMethod::Lk,
        reversal,
        step: 2,
        keep_reversed: true,
        ..TrackSettings::default()
    };
    let still = ThermalClip::new(ThermalScene { path: CameraPath::Still, ..scene }).unwrap();
    let [raw, reversed] = [Reversal::None, Reversal::Net].map(|reversal| {
        let mut frames = Vec::new();
        still.track(&CPU, &settings(reversal), |tracked| frames.push(tracked.reversed.unwrap())).unwrap();
        frames
    });
    let earlier = raw[..19].concat();
    let gain = psnr(&reversed[1..].concat(), &earlier) - psnr(&raw[1..].concat(), &earlier);
    assert!(gain > 3.0, "{gain} dB");

    let moving = ThermalClip::new(scene).unwrap();
    let [none, net] = [Reversal::None, Reversal::Net].map(|reversal| {
        let mut found = Vec::new();
        moving.track(&CPU, &settings(reversal), |tracked| found.extend(tracked.sightings)).unwrap();
        moving.quality(&found, 2)
    });
    assert!(net.usable > 0.9 * none.usable && net.strays < none.strays, "{net:?} against {none:?}");
}

#[test]
fn a_stored_network_of_format_1_opens_and_runs() {
    let path = in_repository("tests/data/network-1.safetensors");
    assert_eq!(Weights::load(&path).unwrap(), window_mean());
    let folder = folder_with_clip();
    std::fs::copy(path, folder.path().join("mean.safetensors")).unwrap();
    let [learned, plain] = ["ssl --weights mean.safetensors", "tfp"].map(|method| {
        succeed(
            folder.path(),
            &format!("reconstruct clip.dat --cfa none --frames 20:60:13 --method {method} -o out.npy --backend cpu"),
        );
        read_npy(&folder.path().join("out.npy")).1
    });
    assert!(psnr(&learned, &plain) > 100.0);
}

#[test]
fn wrong_and_damaged_weights_get_their_cause() {
    let folder = folder_with_clip();
    let at = folder.path();
    window_mean().save(&at.join("grey.safetensors")).unwrap();
    let whole = std::fs::read(at.join("grey.safetensors")).unwrap();
    let replaced = |old: &[u8], new: &[u8]| {
        let start = whole.windows(old.len()).position(|bytes| bytes == old).unwrap();
        [&whole[..start], new, &whole[start + old.len()..]].concat()
    };
    for (bytes, cause) in [
        (whole[..whole.len() - 9].to_vec(), "not a whole safetensors"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "not a whole safetensors"),
        ([&whole[..whole.len() - 4], &[1, 0, 0, 0]].concat(), "checksum"),
        (replaced(b"spikeglow-network", b"some-other-format"), "not a spikeglow network"),
        (replaced(br#""version":"1""#, br#""version":"2""#), "upgrade spikeglow"),
        (replaced(br#"\"frames\":41"#, br#"\"frames\":42"#), "don't fit together"),
    ] {
        std::fs::write(at.join("bad.safetensors"), bytes).unwrap();
        fail(at, "reconstruct clip.dat --cfa none --method ssl --weights bad.safetensors -o out.npy", cause);
    }
    fail(at, "reconstruct clip.dat --method ssl --weights grey.safetensors -o out.npy", "ssl in grey");
    fail(at, "reconstruct clip.dat --cfa none --weights grey.safetensors -o out.npy", "not in use");
    fail(at, "reconstruct clip.dat --method net --weights missing.safetensors -o out.npy", "can't read");
    succeed(at, "simulate thermal --size 64x48 --frames 5 -o film");
    fail(
        at,
        "track film/frames.npy --dots film/dots.csv --tracker lk --reversal net --weights grey.safetensors -o out.csv",
        "not in use",
    );
    fail(at, "track film/frames.npy --tracker lk --reversal net -o out.csv", "--dots");
    assert!(!at.join("out.npy").exists() && !at.join("out.csv").exists());
}

fn any_layer() -> impl Strategy<Value = Layer> {
    let tensors = (0..3usize, prop::option::weighted(0.2, 0..3usize));
    (tensors, 1..5u32, 1..3u32, prop::bool::weighted(0.2), prop::sample::select(vec![16, 16, 32, 48])).prop_map(
        |((input, skip), side, step, enlarge, channels)| Layer {
            input,
            skip,
            frames: 1,
            frame_step: 1,
            side,
            step,
            channels,
            enlarge,
            slope: 0.1,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_changed_byte_is_refused_or_changes_nothing(at in 0..3000usize, byte: u8) {
        let (folder, mut bytes) = (TempDir::new().unwrap(), std::fs::read(in_repository("tests/data/network-1.safetensors")).unwrap());
        // Half of the changes go to the header.
        let at = if at % 2 == 0 { at / 2 % 400 } else { at % bytes.len() };
        bytes[at] = byte;
        std::fs::write(folder.path().join("changed"), bytes).unwrap();
        prop_assert!(Weights::load(&folder.path().join("changed")).ok().is_none_or(|weights| weights == window_mean()));
    }

    #[test]
    fn any_architecture_is_refused_or_covers_the_image(layers in prop::collection::vec(any_layer(), 1..4), width in 1..40u64) {
        let architecture = Architecture { task: Task::Reversal(CountRange { a: 0.0, b: 10.0 }), layers };
        if let Ok(shapes) = architecture.matrices() {
            // With biases of 1 and no other weights, every pixel comes out as the task's gain, or more with a skip.
            let matrix = |[rows, columns]: [usize; 2]| [vec![0.0; (rows - 1) * columns], vec![1.0; columns]].concat();
            let weights = Arc::new(Weights::new(architecture, shapes.into_iter().map(matrix).collect()).unwrap());
            let output = apply(&CPU, &weights, size(width, 7), &vec![0.0; 21 * width as usize]).unwrap();
            prop_assert!(output[0] >= 1.0 && output.iter().all(|&value| value == output[0]));
        }
    }
}
