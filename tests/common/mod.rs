//! What the test files share. Each uses a part.
#![allow(dead_code)]

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use spikeglow::bench::Clip;
use spikeglow::io::Recording;
use spikeglow::metrics::{normalised, psnr};
use spikeglow::sim::sample_photo;
use spikeglow::{Backend, Cfa, Engine, Error, Frames, Method, Reconstructor, Settings, Size};
use tempfile::TempDir;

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
            found.extend(images.rates()?.map(|(_, rates)| rates.into_owned()));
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
    std::assert_matches!(output.status.code(), Some(1 | 2), "{words}: {message}");
    assert!(message.lines().count() == 1 && message.contains(cause), "{words}: {message}");
}

/// A `.npy` file's bytes.
pub fn npy(dtype: &str, fortran: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let (order, shape) =
        (if fortran { "True" } else { "False" }, shape.iter().map(|length| format!("{length}, ")).collect::<String>());
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// With one entry for each array. The deflated ones are written as `numpy.savez_compressed` does.
pub fn npz(arrays: &[(&str, &[u8])], deflate: bool) -> Vec<u8> {
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for (key, data) in arrays {
        let (name, mut crc) = (format!("{key}.npy"), flate2::Crc::new());
        crc.update(data);
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(data).unwrap();
        let stored = if deflate { encoder.finish().unwrap() } else { data.to_vec() };
        let sizes = [crc.sum(), stored.len() as u32, data.len() as u32].map(u32::to_le_bytes).concat();
        let common =
            [&[20, 0, 0, 0, 8 * u8::from(deflate), 0, 0, 0, 33, 0], &sizes[..], &[name.len() as u8, 0, 0, 0]].concat();
        directory.extend(
            [b"PK\x01\x02\x14\x00", &common[..], &[0; 10], &(body.len() as u32).to_le_bytes(), name.as_bytes()]
                .concat(),
        );
        body.extend([b"PK\x03\x04", &common[..], name.as_bytes(), &stored].concat());
    }
    let (count, places) =
        (arrays.len() as u8, [directory.len() as u32, body.len() as u32].map(u32::to_le_bytes).concat());
    [&body[..], &directory, b"PK\x05\x06\0\0\0\0", &[count, 0, count, 0], &places, &[0, 0]].concat()
}

/// Lowest bit first, and padded to a whole byte.
pub fn pack(bits: &[u8]) -> Vec<u8> {
    bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

/// Every frame's upright pixels, as 0 or 1.
pub fn upright(recording: &mut Recording) -> spikeglow::Result<Vec<u8>> {
    let (layout, mut pixels) = (recording.layout(), Vec::new());
    let (mut frame, mut index) = (vec![0; layout.bytes()], 0);
    while recording.read(index, &mut frame)? == 1 {
        let bits = (0..layout.size.height()).flat_map(|y| (0..layout.size.width()).map(move |x| layout.bit(x, y)));
        pixels.extend(bits.map(|bit| frame[bit / 8] >> (bit % 8) & 1));
        index += 1;
    }
    Ok(pixels)
}

/// Upright 1000x1000 frames as the PCIe camera's blocks.
pub fn tagged_blocks(pixels: &[u8]) -> Vec<Vec<u8>> {
    let block = |(index, half): (usize, &[u8])| {
        let (row, side) = (index / 2 % 1000, index % 2);
        let tag = if row < 500 { side << 10 | (500 - row) } else { (2 + side) << 10 | (row - 499) };
        pack(&[half, &std::array::from_fn::<_, 12, _>(|bit| (tag >> bit & 1) as u8)].concat())
    };
    pixels.chunks(500).enumerate().map(block).collect()
}

pub fn read_npy(path: &Path) -> (Vec<u64>, Vec<f32>) {
    let array = npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(path).unwrap())).unwrap();
    (array.shape().to_vec(), array.into_vec().unwrap())
}

/// Holds `photo.png`, and `clip.dat`: 80 frames of it at 62x40, with a sidecar.
pub fn folder_with_clip() -> TempDir {
    let folder = TempDir::new().unwrap();
    sample_photo().crop_imm(200, 100, 120, 90).save(folder.path().join("photo.png")).unwrap();
    succeed(folder.path(), "simulate spikes photo.png --size 62x40 --length 80 -o clip.dat --backend cpu");
    folder
}
