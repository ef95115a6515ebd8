//! One thermal video, in each form that people have it, whole and damaged.

mod common;

use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::process::Command;

use FrameState::{Corrupt, End, Frozen, Good, Missing};
use common::*;
use image::{DynamicImage, ImageBuffer, ImageFormat, Rgb, RgbImage};
use proptest::prelude::*;
use rand::RngExt;
use spikeglow::io::{FrameState, Samples, ThermalVideo};
use tempfile::TempDir;
use tiff::encoder::{Compression, DirectoryEncoder, TiffEncoder, TiffKindStandard, colortype};
use tiff::tags::Tag;

const WIDTH: u32 = 24;
const HEIGHT: u32 = 18;
const PIXELS: usize = (WIDTH * HEIGHT) as usize;

/// 14-bit noise, which is the same for the same seed.
fn frame(seed: u64) -> Vec<u16> {
    let mut random = rand_pcg::Pcg32::new(seed, 1);
    (0..PIXELS).map(|_| random.random_range(7000..9000)).collect()
}

fn frames(seeds: &[u64]) -> Vec<u16> {
    seeds.iter().flat_map(|&seed| frame(seed)).collect()
}

fn encoded(picture: DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn grey(counts: Vec<u16>) -> DynamicImage {
    DynamicImage::ImageLuma16(ImageBuffer::from_raw(WIDTH, counts.len() as u32 / WIDTH, counts).unwrap())
}

fn png(seed: u64) -> Vec<u8> {
    encoded(grey(frame(seed)), ImageFormat::Png)
}

fn pgm(seed: u64, most: u16) -> Vec<u8> {
    let header = format!("P5\n# a camera\n{WIDTH} {HEIGHT}\n{most}\n");
    header.bytes().chain(frame(seed).into_iter().flat_map(u16::to_be_bytes)).collect()
}

fn tiff(seeds: &[u64]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap().with_compression(Compression::Lzw);
    seeds.iter().for_each(|&seed| encoder.write_image::<colortype::Gray16>(WIDTH, HEIGHT, &frame(seed)).unwrap());
    bytes.into_inner()
}

fn array(seeds: &[u64]) -> Vec<u8> {
    npy("<u2", false, &[seeds.len(), HEIGHT as usize, WIDTH as usize], bytemuck::cast_slice(&frames(seeds)))
}

fn folder_of<N: AsRef<Path>>(files: impl IntoIterator<Item = (N, Vec<u8>)>) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.into_iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// The folder must outlive the video.
fn file_of(bytes: Vec<u8>) -> (TempDir, spikeglow::Result<ThermalVideo>) {
    let folder = folder_of([("video", bytes)]);
    let video = ThermalVideo::open(&folder.path().join("video"), None);
    (folder, video)
}

/// Each frame's state, and the values of the good and the frozen ones end to end.
fn played(video: &mut ThermalVideo, step: usize) -> (Vec<FrameState>, Vec<f32>) {
    let (mut samples, mut states, mut values) = (Samples::default(), Vec::new(), Vec::new());
    for frame in (0..).step_by(step) {
        let state = video.read(frame, &mut samples).unwrap();
        match (state, &samples) {
            (End, _) => break,
            (Missing | Corrupt, _) => {}
            (_, Samples::Counts(counts)) => values.extend(as_floats(counts)),
            (_, Samples::Floats(floats)) => values.extend(floats),
        }
        states.push(state);
    }
    (states, values)
}

fn as_floats(counts: &[u16]) -> Vec<f32> {
    counts.iter().map(|&count| count.into()).collect()
}

fn states_in(folder: &TempDir) -> Vec<FrameState> {
    played(&mut ThermalVideo::open(folder.path(), None).unwrap(), 1).0
}

fn refusal(video: spikeglow::Result<ThermalVideo>) -> String {
    video.err().expect("it is refused").to_string()
}

fn ffv1(folder: &Path, input: &str) -> Vec<u8> {
    let words = format!("-loglevel error -i {input} -c:v ffv1 -f matroska -");
    Command::new("ffmpeg").current_dir(folder).args(words.split(' ')).output().unwrap().stdout
}

#[test]
fn tiff_strips_read_the_same_in_any_compression_and_a_damaged_one_is_refused() {
    use tiff::encoder::DeflateLevel;
    use tiff::tags::Predictor;

    let counts: Vec<u16> = (0..37 * 23u32).map(|at| (at * at * 77) as u16).collect();
    for compression in
        [Compression::Uncompressed, Compression::Lzw, Compression::Deflate(DeflateLevel::Fast), Compression::Packbits]
    {
        for (predictor, rows) in [(Predictor::None, 5), (Predictor::Horizontal, 5), (Predictor::Horizontal, 99)] {
            let mut bytes = Cursor::new(Vec::new());
            let mut encoder =
                TiffEncoder::new(&mut bytes).unwrap().with_compression(compression).with_predictor(predictor);
            let mut page = encoder.new_image::<colortype::Gray16>(37, 23).unwrap();
            page.rows_per_strip(rows).unwrap();
            page.write_data(&counts).unwrap();
            let ((_folder, video), mut samples) = (file_of(bytes.get_ref().clone()), Samples::default());
            assert_eq!(video.unwrap().read(0, &mut samples).unwrap(), Good);
            assert_eq!(samples, Samples::Counts(counts.clone()));
            if matches!(compression, Compression::Lzw | Compression::Deflate(_)) {
                bytes.get_mut()[20..200].fill(0xff);
                assert!(refusal(file_of(bytes.into_inner()).1).contains("doesn't decode"));
            }
        }
    }
}

#[test]
fn every_form_gives_the_same_counts_and_frozen_frames_at_any_step() {
    let seeds = [0, 1, 2, 2, 2, 5, 6, 7, 8, 8, 10, 11];
    let numbered = |name: &str, bytes: &dyn Fn(u64) -> Vec<u8>| {
        folder_of(seeds.iter().enumerate().map(|(n, &seed)| (name.replace('#', &n.to_string()), bytes(seed))))
    };
    let folders = [
        numbered("#.png", &png),
        numbered("frame_#_cam2.tiff", &png),
        numbered("#.raw", &|seed| tiff(&[seed])),
        numbered("#.PGM", &|seed| pgm(seed, 16383)),
        folder_of([("a1.tif", tiff(&seeds[..3])), ("a2.tif", tiff(&seeds[3..]))]),
    ];
    let files = folder_of([
        ("pages", tiff(&seeds)),
        ("array", array(&seeds)),
        ("stored", npz(&[("times", &npy("|u1", false, &[12], &[0; 12])), ("x", &array(&seeds))], false)),
        ("deflated", npz(&[("masks", &array(&[9])), ("frames", &array(&seeds))], true)),
        ("movie", ffv1(folders[0].path(), "%d.png")),
    ]);
    let paths = folders.iter().map(|folder| folder.path().into());
    let paths = paths.chain(files.path().read_dir().unwrap().map(|entry| entry.unwrap().path()));
    let videos = paths.map(|path| ThermalVideo::open(&path, None).unwrap());
    for mut video in videos.chain([ThermalVideo::from_samples(size(24, 18), Samples::Counts(frames(&seeds)))]) {
        for step in [1, 3, 2, 1] {
            let states = (0..12).step_by(step).map(|n| if seeds[n] == n as u64 { Good } else { Frozen }).collect();
            let values = as_floats(&frames(&seeds.into_iter().step_by(step).collect::<Vec<_>>()));
            assert!(played(&mut video, step) == (states, values), "{} at step {step}", video.form());
        }
        assert_eq!((video.size(), video.length()), (size(24, 18), Some(12)));
    }
}

#[test]
fn arrays_of_every_type_and_order_keep_their_values() {
    let values: Vec<u16> = frames(&[1, 2, 3]).iter().map(|count| count % 128).collect();
    type Encode = fn(u16) -> Vec<u8>;
    let types: [(&str, Encode); 8] = [
        ("u1", |value| vec![value as u8]),
        ("u2", |value| value.to_le_bytes().into()),
        ("i2", |value| value.to_le_bytes().into()),
        ("u4", |value| u32::from(value).to_le_bytes().into()),
        ("i8", |value| i64::from(value).to_le_bytes().into()),
        ("f2", |value| half::f16::from_f32(value.into()).to_le_bytes().into()),
        ("f4", |value| f32::from(value).to_le_bytes().into()),
        ("f8", |value| f64::from(value).to_le_bytes().into()),
    ];
    for (dtype, encode) in types {
        for (order, fortran) in [('<', false), ('>', false), ('<', true), ('>', true)] {
            let element = |at: usize| {
                let mut bytes = encode(values[if fortran { at % 3 * PIXELS + at / 3 % 18 * 24 + at / 54 } else { at }]);
                if order == '>' {
                    bytes.reverse();
                }
                bytes
            };
            let data: Vec<u8> = (0..values.len()).flat_map(element).collect();
            let (_folder, video) = file_of(npy(&format!("{order}{dtype}"), fortran, &[3, 18, 24, 1], &data));
            let (mut video, mut samples) = (video.unwrap(), Samples::default());
            assert!(played(&mut video, 1) == (vec![Good; 3], as_floats(&values)), "{order}{dtype} {fortran}");
            video.read(0, &mut samples).unwrap();
            assert_eq!(matches!(samples, Samples::Counts(_)), ["u1", "u2"].contains(&dtype));
        }
    }
}

#[test]
fn a_bosons_telemetry_is_cut_off_and_its_counter_places_the_frames() {
    for (extra, counters, states) in [
        (1, &[65534, 65535, 65536, 65539, 65540][..], &[Good, Good, Good, Missing, Missing, Good, Good][..]),
        (2, &[10, 12, 12, 16, 18, 22], &[Good, Good, Frozen, Good, Good, Missing, Good]),
        (2, &[100, 107, 113, 120, 127], &[Good; 5]),
        (1, &[500, 501, 0, 503, 504, 505], &[Good; 6]),
        (1, &[500, 501, 502, 0, 1, 3], &[Good, Good, Good, Good, Good, Missing, Good]),
        (2, &[0, 0, 0], &[Good; 3]),
    ] {
        let (mut stored, mut seen) = (Vec::<u16>::new(), Vec::new());
        for (seed, counter) in (0..).zip(counters) {
            let mut telemetry = vec![0; extra * 48];
            telemetry[42..44].copy_from_slice(&[(counter >> 16) as u16, *counter as u16]);
            let picture: Vec<u16> = frame(seed).into_iter().cycle().take(512 * 48).collect();
            stored.extend(telemetry.iter().chain(&picture));
            seen.extend(as_floats(&picture));
        }
        let capture = npy("<u2", false, &[counters.len(), 512 + extra, 48], bytemuck::cast_slice(&stored));
        let (_folder, video) = file_of(npz(&[("raw_thr_frames", &capture), ("other", &array(&[1]))], extra == 2));
        let mut video = video.unwrap();
        assert_eq!((video.size(), video.length()), (size(48, 512), Some(states.len() as u64)), "{counters:?}");
        assert!(played(&mut video, 1) == (states.into(), seen), "{counters:?}");
    }
}

#[test]
fn only_numbers_that_count_frames_leave_gaps() {
    for (names, missing) in [
        ("0 1 2 5 6", &[3, 4][..]),
        ("f0009 f10 f0012", &[2]),
        ("1 2 3", &[]),
        ("0 3 6 12", &[3]),
        ("8_1700000000 9_1700000033 11_1700000100", &[2]),
        ("0 33 67 100 167", &[]),
        ("120059920 120059960 120100000", &[]),
        ("1700000000123456789 1700000000156789012 1700000000290122345", &[]),
        ("9.9 10 10.05 10.25 10.5", &[]),
        ("12-00-58 12-00-59 12-01-00", &[]),
        ("0 1 2 900000", &[]),
        ("ant bee cat", &[]),
    ] {
        let folder = folder_of(names.split(' ').zip(0..).map(|(name, seed)| (format!("{name}.png"), png(seed))));
        let (states, values) = played(&mut ThermalVideo::open(folder.path(), None).unwrap(), 1);
        assert_eq!((0..states.len()).filter(|&n| states[n] != Good).collect::<Vec<_>>(), missing, "{names}");
        assert!(values == as_floats(&frames(&[0, 1, 2, 3, 4][..names.split(' ').count()])), "{names}");
    }
}

#[test]
fn bad_frames_are_corrupt_and_each_is_named_once() {
    let flat = encoded(grey(vec![0; PIXELS]), ImageFormat::Png);
    let files = [Vec::new(), png(1)[..300].into(), png(2), flat.clone(), flat, png(5), png(5)];
    let strays = [("preview.png".into(), png(9)), ("notes.txt".into(), b"PVC floor".into())];
    let folder = folder_of(files.into_iter().enumerate().map(|(n, bytes)| (format!("{n}.png"), bytes)).chain(strays));
    assert_eq!(states_in(&folder), [Corrupt, Corrupt, Good, Corrupt, Corrupt, Good, Frozen]);

    let output = succeed(folder.path(), "info . --json");
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        ["0.png", "1.png", "2.png", "3.png", "preview"].map(|name| warnings.matches(name).count()),
        [1, 1, 0, 1, 1]
    );
    let info: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let highest = f64::from(frames(&[2, 5]).into_iter().max().unwrap());
    let facts = ["width", "frames", "frozen", "corrupt", "highest"].map(|key| info[key].as_f64().unwrap());
    assert_eq!(facts, [24.0, 7.0, 1.0, 4.0, highest]);
}

#[test]
fn a_bad_page_costs_only_itself() {
    let mut bytes = tiff(&[0, 1, 2]);
    bytes[20..200].fill(0xff);
    let (_folder, video) = file_of(bytes[..bytes.len() - 60].into());
    assert!(played(&mut video.unwrap(), 1) == (vec![Corrupt, Good, Corrupt], as_floats(&frame(1))));
}

#[test]
fn tags_for_display_change_no_count_and_hidden_frames_are_named() {
    let tagged = |write: fn(&mut DirectoryEncoder<&mut Cursor<Vec<u8>>, TiffKindStandard>), behind: &[u64]| {
        let mut bytes = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
        let mut page = encoder.new_image::<colortype::Gray16>(WIDTH, HEIGHT).unwrap();
        write(page.encoder());
        page.write_data(&frame(1)).unwrap();
        file_of([bytes.get_ref(), bytemuck::cast_slice(&frames(behind))].concat())
    };
    let (_folder, video) = tagged(|tags| tags.write_tag(Tag::PhotometricInterpretation, 0u16).unwrap(), &[]);
    assert_eq!(played(&mut video.unwrap(), 1).1, as_floats(&frame(1)));
    let (_folder, video) =
        tagged(|tags| tags.write_tag(Tag::ImageDescription, "ImageJ=1.54\nimages=3").unwrap(), &[2, 3]);
    assert!(refusal(video).contains("ImageJ stack"));
}

#[test]
fn a_few_nans_are_filled_and_many_are_corrupt() {
    let ramp: Vec<f32> = (0..PIXELS).map(|at| 20.0 + (at % 24) as f32 / 4.0).collect();
    let (mut holed, mut lost) = (ramp.clone(), ramp.clone());
    (holed[100], holed[205]) = (f32::NAN, f32::INFINITY);
    lost[..300].fill(f32::NAN);
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new_big(&mut bytes).unwrap();
    for page in [&lost, &holed, &holed] {
        encoder.write_image::<colortype::Gray32Float>(WIDTH, HEIGHT, page).unwrap();
    }
    let (_folder, video) = file_of(bytes.into_inner());
    assert_eq!(played(&mut video.unwrap(), 1), (vec![Corrupt, Good, Frozen], ramp.repeat(2)));
}

#[test]
fn equal_channels_are_grey_and_false_colour_is_named() {
    let painted = |colour: fn(u8) -> [u8; 3]| {
        let picture = RgbImage::from_fn(WIDTH, HEIGHT, |x, _| Rgb(colour(10 * x as u8)));
        let bytes = encoded(picture.into(), ImageFormat::Png);
        [ffv1(folder_of([("a.png", bytes.clone())]).path(), "a.png"), bytes]
    };
    for bytes in painted(|shade| [shade; 3]) {
        let (_folder, video) = file_of(bytes);
        assert_eq!(played(&mut video.unwrap(), 1).1, (0..PIXELS).map(|at| (at % 24 * 10) as f32).collect::<Vec<_>>());
    }
    for bytes in painted(|shade| [shade, shade / 2, 255 - shade]) {
        assert!(refusal(file_of(bytes).1).contains("false colour"));
    }
}

#[test]
fn what_is_not_one_thermal_video_is_named() {
    let [small, shallow] = [grey(vec![1; 48]), grey(frame(1)).to_luma8().into()].map(|p| encoded(p, ImageFormat::Png));
    for (files, causes) in [
        (vec![("0.png", png(0)), ("1.png", small)], ["0.png\" is 24x18", "1.png\" is 24x2"]),
        (vec![("0.png", png(0)), ("1.png", shallow)], ["depth", "8-bit"]),
        (vec![("0.png", png(0)), ("0.tif", png(0))], ["same number", "0.tif"]),
        (["l0", "l1", "r0", "r1"].map(|name| (name, png(0))).into(), ["different series", "l0"]),
        (vec![("0.png", Vec::new())], ["0.png", "doesn't decode"]),
        (vec![("log.csv", b"time,x,y".into())], ["no pictures", "TIFF"]),
    ] {
        let message = refusal(ThermalVideo::open(folder_of(files).path(), None));
        assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
    }
    for (bytes, cause) in [
        (npy("|b1", false, &[2, 8, 8], &[0; 128]), "integers or floats"),
        (npy("|u1", false, &[2, 8, 8, 3], &[0; 384]), "one channel"),
        (npy("<u2", false, &[512, 640, 30], &[]), "time first"),
        (npy("<u2", false, &[2, 9000, 9000], &[]), "not a possible size"),
        (npz(&[("a", &array(&[1])), ("b", &array(&[1]))], false), "--key"),
        (b"P5 90000 90000 65535\n".into(), "not a possible size"),
        (vec![0x55; 999], "no picture, NumPy array or video"),
    ] {
        let message = refusal(file_of(bytes).1);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn spikes_are_never_plainly_thermal() {
    let ones = npy("<f4", false, &[9, 8, 8], bytemuck::cast_slice(&[0f32, 1.0].repeat(288)));
    let packed = npy("|u1", false, &[9, 8, 8], &[0x5a; 576]);
    let folder =
        folder_of([("a", ones), ("b", packed), ("c.dat", b"P5\x01\x80".repeat(99)), ("d", array(&[1])), ("e", png(1))]);
    let found =
        ["a", "b", "c.dat", ".", "d", "e"].map(|name| ThermalVideo::is_plainly_at(&folder.path().join(name), None));
    assert_eq!(found, [false, false, false, false, true, true]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_pgm_keeps_its_values_whatever_its_maximum(most in 9000u16..) {
        let (_folder, video) = file_of(pgm(3, most));
        prop_assert_eq!(played(&mut video.unwrap(), 1).1, as_floats(&frame(3)));
    }

    #[test]
    fn a_damaged_file_is_read_or_refused(form in 0usize..4, changes in prop::collection::vec((8usize..150, any::<u8>()), 1..4)) {
        let mut bytes = [tiff(&[1, 2]), png(1), pgm(1, 9999), array(&[1, 2])][form].clone();
        for (at, byte) in changes {
            // This TIFF's last directory is at its end.
            let at = if form == 0 { bytes.len() - at } else { at };
            bytes[at] = byte;
        }
        let (_folder, video) = file_of(bytes);
        match video {
            Ok(mut video) => prop_assert!(played(&mut video, 1).1.iter().all(|value| value.is_finite())),
            Err(refusal) => prop_assert_eq!(refusal.to_string().lines().count(), 1),
        }
    }
}
