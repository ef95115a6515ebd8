//! What the test files share. Each uses a part.
#![allow(dead_code)]

use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use spikeglow::bench::Clip;
use spikeglow::io::Recording;
use spikeglow::metrics::{normalised, psnr};
use spikeglow::{Backend, Cfa, Engine, Error, Frames, Method, Reconstructor, Settings, Size};

pub static CPU: LazyLock<Engine> = LazyLock::new(|| Engine::new(Backend::Cpu).unwrap());
pub static GPU: LazyLock<Engine> = LazyLock::new(|| Engine::new(Backend::Gpu).unwrap());

pub fn size(width: u64, height: u64) -> Size {
    Size::new(width, height).unwrap()
}

pub fn settings(method: Method, cfa: Cfa, frames: &str) -> Settings {
    Settings { method, cfa, frames: frames.parse::<Frames>().unwrap(), ..Settings::default() }
}

/// Each image's rates.
pub fn reconstruct(engine: &Engine, mut recording: Recording, settings: &Settings) -> Vec<Vec<f32>> {
    let mut found = Vec::new();
    let reconstructor = Reconstructor::new(engine, recording.layout(), settings).unwrap();
    reconstructor
        .run(&mut recording, |images| {
            found.extend(images.iter().map(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes)));
            Ok::<_, Error>(())
        })
        .unwrap();
    found
}

/// The mean PSNR of a clip's images.
pub fn score(clip: &Clip, settings: &Settings) -> f64 {
    let images = reconstruct(&CPU, clip.recording(), settings);
    let each = images.iter().zip(settings.frames.iter());
    each.map(|(image, frame)| psnr(&normalised(image, clip.sensor.light), &clip.truth(frame))).sum::<f64>()
        / images.len() as f64
}

/// The command line in a folder, with its words split at spaces.
pub fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spikeglow"));
    command.current_dir(folder).args(words.split(' ')).env_remove("RUST_LOG");
    command
}

#[track_caller]
pub fn succeed(folder: &Path, words: &str) -> Output {
    let output = command(folder, words).output().unwrap();
    assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

/// The command must fail with one line that holds `cause`.
#[track_caller]
pub fn fail(folder: &Path, words: &str, cause: &str) {
    let output = command(folder, words).arg("--backend=cpu").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(1 | 2)), "{words}: {}, {message}", output.status);
    assert!(message.lines().count() == 1 && message.contains(cause), "{words}: {message}");
}

pub fn read_npy(path: &Path) -> (Vec<u64>, Vec<f32>) {
    let array = npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(path).unwrap())).unwrap();
    (array.shape().to_vec(), array.into_vec().unwrap())
}
