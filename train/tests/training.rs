//! Each network trains for a few steps, and the runtime then runs what was trained.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use burn::tensor::Device;
use clap::Parser;
use rand::RngExt;
use spikeglow::bench::Clip;
use spikeglow::io::{NpyStack, ProjectionLog};
use spikeglow::metrics::psnr;
use spikeglow::nn::{CountRange, Task, Weights, apply, mirror};
use spikeglow::sim::{CameraPath, ThermalScene};
use spikeglow::{Backend, Cfa, Engine, Size};
use spikeglow_train::design::Design;
use spikeglow_train::examples::generator;
use spikeglow_train::model::{forward, tensor, values, weights};
use spikeglow_train::tasks::Ssl;
use tempfile::TempDir;

fn run(folder: &Path, words: &str, threads: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spikeglow-train"));
    let output = command.current_dir(folder).args(words.split(' ')).env("RAYON_NUM_THREADS", threads).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Trains for 240 steps. The loss must fall, the validation figure must rise, and the weights must be for the task.
#[track_caller]
fn learns(folder: &Path, words: &str) -> Task {
    let report =
        run(folder, &format!("{words} --steps 240 --batch 4 --crop 32 --report-every 80 -o out.safetensors"), "2")
            .unwrap();
    let after = |label: &str| -> Vec<f32> {
        report.split(label).skip(1).map(|rest| rest.split([',', ' ']).next().unwrap().parse().unwrap()).collect()
    };
    let (losses, figures) = (after("loss "), after("validation "));
    println!("{report}");
    assert!(losses[2] < losses[0] && figures[3] > figures[0] + 0.05);
    assert!(!folder.join("out.safetensors.checkpoint").exists());
    Weights::load(&folder.join("out.safetensors")).unwrap().architecture().task
}

fn write_recordings(folder: &Path, cfa: Cfa) {
    let clip = Clip::new(&Engine::cpu(0).unwrap(), Size::new(64, 48).unwrap(), cfa, 120).unwrap();
    std::fs::create_dir(folder.join("clips")).unwrap();
    for (name, bytes) in ["a.dat", "b.dat"].iter().zip(clip.bytes.chunks(60 * clip.layout().bytes())) {
        std::fs::write(folder.join("clips").join(name), bytes).unwrap();
    }
}

#[test]
fn net_learns_from_simulated_truth() {
    let folder = TempDir::new().unwrap();
    assert_eq!(learns(folder.path(), "net --clips 30 --width 16 --deep-width 16 --depth 0"), Task::Net);
}

#[test]
fn ssl_learns_from_a_folder_of_recordings_and_from_simulated_ones() {
    let folder = TempDir::new().unwrap();
    write_recordings(folder.path(), Cfa::Gbrg);
    let task = learns(folder.path(), "ssl clips --size 64x48 --cfa gbrg --samples 6 --blocks 0");
    assert_eq!(task, Task::Ssl { colour: true });
    assert_eq!(learns(folder.path(), "ssl --cfa none --samples 3 --blocks 0"), Task::Ssl { colour: false });
}

#[test]
fn the_reversal_learns_from_a_users_video_and_from_simulated_ones() {
    let folder = TempDir::new().unwrap();
    let scene = ThermalScene {
        size: Size::new(96, 80).unwrap(),
        frames: 40,
        dots_per_frame: 1,
        path: CameraPath::Still,
        ..ThermalScene::default()
    };
    let mut frames = NpyStack::<u16>::create(&folder.path().join("still.npy"), scene.size, 1).unwrap();
    scene.film().unwrap().for_each(|frame| frames.push(bytemuck::cast_slice(&frame.counts)).unwrap());
    frames.finish().unwrap();
    ProjectionLog::of_aims(&scene.aims().collect::<Vec<_>>()).write(&folder.path().join("dots.csv")).unwrap();
    let Task::Reversal(CountRange { a, b }) = learns(folder.path(), "reversal still.npy --dots dots.csv") else {
        panic!()
    };
    // Fresh dots rise by about 900 counts, and some overlap.
    assert!((-300.0..-200.0).contains(&a) && (1300.0..3000.0).contains(&b), "{a} {b}");
    run(folder.path(), "reversal --scenes 2 --steps 1 -o simulated.safetensors", "2").unwrap();
    assert!(run(folder.path(), "reversal still.npy -o x.safetensors", "2").unwrap_err().contains("--dots"));
}

#[test]
fn a_resumed_run_on_other_threads_equals_an_unbroken_one() {
    let folder = TempDir::new().unwrap();
    let (folder, job) =
        (folder.path(), "ssl clips --size 64x48 --cfa none --samples 3 --blocks 0 --steps 6 --batch 3 --crop 16");
    write_recordings(folder, Cfa::None);
    run(folder, &format!("{job} -o whole.safetensors"), "2").unwrap();
    run(folder, &format!("{job} -o parts.safetensors --pause-at 3"), "1").unwrap();
    let load = |name: &str| Weights::load(&folder.join(name)).unwrap();
    assert_ne!(load("whole.safetensors"), load("parts.safetensors"));
    let refusal = run(folder, &format!("{job} -o parts.safetensors --seed 1"), "1").unwrap_err();
    assert!(refusal.contains("other settings"), "{refusal}");
    assert!(run(folder, &format!("{job} -o parts.safetensors"), "3").unwrap().starts_with("step 3:"));
    assert_eq!(load("whole.safetensors"), load("parts.safetensors"));
}

fn ssl(options: &str, is_colour: bool) -> Design {
    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        ssl: Ssl,
    }
    Options::parse_from(format!("ssl {options}").split(' ')).ssl.sizes.design(is_colour).unwrap()
}

#[test]
fn the_trainer_and_the_runtime_give_the_same_output() {
    let (device, random) = (Device::flex(), &mut generator(0, "test", 0));
    let engines = [Backend::Cpu, Backend::Gpu].map(|backend| Engine::new(backend).unwrap());
    for design in [
        Design::u_net(Task::Net, 48, 32, 1),
        Design::u_net(Task::Reversal(CountRange { a: 0.0, b: 10.0 }), 16, 32, 2),
        ssl("--preset small", true),
        ssl("--preset small", false),
        ssl(
            "--preset paper --first 3,1,3,16 --second 11,7,3,16 --encoding 16 --width 16 --blocks 0 --fuse-side 1",
            true,
        ),
    ] {
        let initial = design.initial(random).unwrap().into_iter().zip(design.shapes().unwrap());
        // Biases too.
        let mut jittered =
            |values: Vec<f32>| values.iter().map(|value| value + random.random_range(-0.02..0.02)).collect();
        let parameters: Vec<_> = initial.map(|(values, shape)| tensor(jittered(values), shape, &device)).collect();
        let (task, size) = (design.architecture.task, Size::new(9, 9).unwrap());
        let ([frames, channels], plan) =
            (task.input().map(|length| length as usize), design.architecture.plan([10, 10]).unwrap());
        let planes: Vec<f32> = (0..frames * channels * 81).map(|_| random.random_range(-1.0..1.0)).collect();

        // The runtime's first tile starts where its input does on a red pixel.
        let (side, lead) = (plan.shapes[0].width as usize, plan.margin.next_multiple_of(2) as usize);
        let source = |at: usize| mirror(at as isize - lead as isize, 9);
        let pixels = (0..side * side).map(|k| source(k / side) * 9 + source(k % side));
        let input = pixels.flat_map(|pixel| planes[pixel..].iter().step_by(81).copied()).collect();
        let output =
            values(forward(&design, &parameters, tensor(input, [1, side, side, frames, channels], &device), plan.cell));
        let (skipped, depth) = (plan.margin as usize % 2, task.channels() as usize);
        let at = |k: usize| ((k % 81 / 9 + skipped) * plan.covered[0] as usize + k % 9 + skipped) * depth + k / 81;
        let expected: Vec<_> = (0..81 * depth).map(|k| task.gain() * output[at(k)]).collect();

        let weights = Arc::new(weights(&design, &parameters).unwrap());
        // The shaders may be in f16.
        for (engine, least) in engines.iter().zip([100.0, 45.0]) {
            let agreement = psnr(&apply(engine, &weights, size, &planes).unwrap(), &expected)
                - psnr(&vec![0.0; 81 * depth], &expected);
            assert!(agreement > least, "{task} on {engine}: {agreement} dB");
        }
    }
}

#[test]
fn the_papers_encoder_sees_one_colour_and_has_a_blind_spot() {
    let design = ssl("--preset paper", true);
    assert_eq!(design.architecture.plan([1, 1]).unwrap().shapes[2].frames, 5, "time blocks");
    // Red's first convolution, for the site at the top left: 4x4 of its 7x7 pixels, in each of 3 frames.
    let used = |tie: &[f32], columns: usize, column: usize| {
        tie[column..].iter().step_by(columns).map(|&factor| factor != 0.0).collect::<Vec<_>>()
    };
    let first = &design.ties[0].as_ref().unwrap().factors;
    let expected: Vec<_> = (0..3 * 64).map(|tap| tap % 2 == 0 && tap / 8 % 2 == 0).chain([true]).collect();
    assert_eq!(used(first, 64, 0), expected);
    // The site at the bottom right sees 3x3 of them, and divides by that.
    assert!((first[(2 * 8 + 2) * 64 + 48] / first[0] - 16.0 / 9.0).abs() < 1e-5);
    assert!(design.ties[1].is_none());
    let blind: Vec<_> =
        (0..11 * 9 * 16).map(|row| row / 16 % 9 != 4 || !(3..8).contains(&(row / 144))).chain([true]).collect();
    assert_eq!(used(&design.ties[3].as_ref().unwrap().factors, 64, 5), blind);
}
