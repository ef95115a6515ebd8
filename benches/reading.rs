//! How fast each streaming form is read from the page cache, in bytes of the file. Fails below the target.

#[path = "../tests/common/mod.rs"]
mod common;

use std::process::ExitCode;
use std::time::Instant;

use common::{CPU, npy, size, tagged_blocks, upright};
use spikeglow::Cfa;
use spikeglow::bench::Clip;
use spikeglow::io::{OpenOptions, Packed, Recording};

const TARGET_GB_A_SECOND: f64 = 2.5;
/// Far more than a CPU's caches hold.
const FILE_BYTES: usize = 512 << 20;

fn main() -> anyhow::Result<ExitCode> {
    let (large, small) =
        (Clip::new(&CPU, size(1000, 1000), Cfa::None, 16)?, Clip::new(&CPU, size(400, 250), Cfa::None, 64)?);
    let pixels = upright(&mut large.recording())?;
    let repeated = |bytes: &[u8]| bytes.repeat(FILE_BYTES / bytes.len());
    let array = |dtype, row: usize, element: usize, data: &[u8]| {
        let data = repeated(data);
        npy(dtype, false, &[data.len() / (1000 * row * element), 1000, row], &data)
    };
    let floats: Vec<u8> = pixels.iter().flat_map(|&bit| f32::from(bit).to_le_bytes()).collect();
    let padded: Vec<u8> = small.bytes.chunks(50).flat_map(|row| [row, &[0, 0]].concat()).collect();
    let along_time: Vec<u8> =
        (0..1_000_000).map(|pixel| (0..8).map(|frame| pixels[frame * 1_000_000 + pixel] << frame).sum()).collect();

    let mut held = true;
    let mut time = |name: &str, bytes: Vec<u8>, part: usize, packed| {
        let folder = tempfile::tempdir()?;
        for (number, part) in bytes.chunks(part).enumerate() {
            std::fs::write(folder.path().join(format!("{number}.dat")), part)?;
        }
        let path = if part < bytes.len() { folder.path().into() } else { folder.path().join("0.dat") };
        let mut fastest = 0f64;
        for _ in 0..3 {
            let start = Instant::now();
            let mut recording = Recording::open(&path, &OpenOptions { packed, ..OpenOptions::default() })?;
            let (mut frames, mut first) = (vec![0; 32 * recording.layout().bytes()], 0);
            while recording.read(first, &mut frames)? == 32 {
                first += 32;
            }
            fastest = fastest.max(bytes.len() as f64 / 1e9 / start.elapsed().as_secs_f64());
        }
        println!("{name:26} {fastest:5.1} GB/s");
        held &= fastest >= TARGET_GB_A_SECOND;
        anyhow::Ok(())
    };
    time("plain .dat", repeated(&large.bytes), usize::MAX, None)?;
    time("416-wide .dat", repeated(&padded), usize::MAX, None)?;
    time("tagged .dat", repeated(&tagged_blocks(&pixels).concat()), usize::MAX, None)?;
    time("folder of .dat", repeated(&large.bytes), 5_000_001, None)?;
    time("uint8 .npy", array("|u1", 1000, 1, &pixels), usize::MAX, None)?;
    time("float32 .npy", array("<f4", 1000, 4, &floats), usize::MAX, None)?;
    time(".npy packed along width", array("|u1", 125, 1, &large.bytes), usize::MAX, Some(Packed::Width))?;
    time(".npy packed along time", array("|u1", 1000, 1, &along_time), usize::MAX, Some(Packed::Time))?;
    Ok(if held { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
