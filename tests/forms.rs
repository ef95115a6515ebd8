//! One stream, in each form that people have it.

mod common;

use std::fs;
use std::path::Path;

use common::*;
use rand::RngExt;
use spikeglow::bench::Clip;
use spikeglow::io::{Evidence, OpenOptions, Packed, Recording};
use spikeglow::sim::{Motion, MovingPhoto, Noise, SpikeSensor, sample_photo};
use spikeglow::{Cfa, Orientation};
use tempfile::TempDir;

fn open(path: &Path, bytes: &[u8], options: OpenOptions) -> spikeglow::Result<Recording> {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
    Recording::open(path, &options)
}

fn refusal(bytes: &[u8], options: OpenOptions) -> String {
    open(&TempDir::new().unwrap().path().join("a.dat"), bytes, options).err().expect("it is refused").to_string()
}

fn clip(width: u64, height: u64, frames: u64) -> (Clip, Vec<u8>) {
    let clip = Clip::new(&CPU, size(width, height), Cfa::None, frames).unwrap();
    let pixels = upright(&mut clip.recording()).unwrap();
    (clip, pixels)
}

#[test]
fn a_scene_that_repeats_along_its_rows_does_not_pass_for_a_narrower_one() {
    // Mirrored beyond its edges, it repeats every 300 pixels. Frames of these sizes would fit that width too.
    let (folder, photo) = (TempDir::new().unwrap(), sample_photo().crop_imm(200, 100, 150, 200));
    for (width, height, cfa) in [(480, 270, Cfa::None), (800, 300, Cfa::Rggb)] {
        let sensor = SpikeSensor::ideal(size(width, height), cfa);
        let view = MovingPhoto::new(&photo, sensor.size, Motion::default()).at(0.0);
        let bytes = sensor.record(&CPU, 50, |_| view.clone()).unwrap();
        let recording = open(&folder.path().join("a.dat"), &bytes, OpenOptions::default()).unwrap();
        assert_eq!(recording.layout().size, sensor.size);
    }
}

#[test]
fn the_content_shows_any_size_and_whether_it_is_a_mosaic() {
    let folder = TempDir::new().unwrap();
    for (width, height, light) in [(400, 250, 0.8), (250, 250, 0.08), (333, 217, 0.5), (96, 640, 1.0), (640, 480, 0.3)]
    {
        for cfa in [Cfa::None, Cfa::Gbrg] {
            let noise = Noise { photons: Some(100.0), gain_spread: 0.03, ..Noise::default() };
            let sensor = SpikeSensor { light, noise, ..SpikeSensor::ideal(size(width, height), cfa) };
            let view = MovingPhoto::new(&sample_photo(), sensor.size, Motion::default()).at(0.0);
            let bytes = sensor.record(&CPU, 50, |_| view.clone()).unwrap();
            let recording =
                open(&folder.path().join("a.dat"), &bytes[..bytes.len() - 99], OpenOptions::default()).unwrap();
            assert_eq!((recording.layout().size, recording.length()), (sensor.size, Some(49)));
            assert_eq!(recording.cfa().ok(), (cfa == Cfa::None).then_some(cfa), "{}", sensor.size);
            assert!(recording.findings().size == Evidence::Content && recording.damage().unwrap().contains("cut off"));
        }
    }
}

#[test]
fn a_strongly_coloured_mosaic_is_not_taken_for_twice_its_width() {
    let (folder, sensor) = (TempDir::new().unwrap(), SpikeSensor::ideal(size(300, 200), Cfa::Bggr));
    let reddened = |green: f32, blue: f32| {
        let mut view = MovingPhoto::new(&sample_photo(), sensor.size, Motion::default()).at(0.0);
        view.pixels_mut().for_each(|pixel| pixel.0 = [pixel[0], green * pixel[1], blue * pixel[2]]);
        sensor.record(&CPU, 100, |_| view.clone()).unwrap()
    };
    let recording = open(&folder.path().join("a.dat"), &reddened(0.5, 0.3), OpenOptions::default()).unwrap();
    assert!(recording.layout().size == sensor.size && recording.cfa().is_err());
    assert!(refusal(&reddened(0.2, 0.1), OpenOptions::default()).contains("300x200"));
}

#[test]
fn padded_rows_are_found_with_or_without_the_size() {
    let ((clip, pixels), folder) = (clip(400, 250, 50), TempDir::new().unwrap());
    let padded: Vec<u8> = clip.bytes.chunks(50).flat_map(|row| [row, &[0, 0]].concat()).collect();
    for size in [None, Some(size(400, 250))] {
        let mut recording =
            open(&folder.path().join("a.dat"), &padded, OpenOptions { size, ..OpenOptions::default() }).unwrap();
        assert!(upright(&mut recording).unwrap() == pixels);
    }
    let wide = Clip::new(&CPU, size(416, 250), Cfa::None, 50).unwrap();
    assert_eq!(
        open(&folder.path().join("a.dat"), &wide.bytes, OpenOptions::default()).unwrap().layout(),
        wide.layout()
    );
}

#[test]
fn spikes_drawn_at_random_open_at_a_common_size() {
    let (photo, mut random) = (sample_photo().crop_imm(0, 0, 400, 250).into_luma8(), rand_pcg::Pcg32::new(1, 1));
    let bits: Vec<u8> =
        photo.iter().cycle().take(80 * 100_000).map(|&shade| u8::from(random.random::<u8>() < shade)).collect();
    let folder = TempDir::new().unwrap();
    assert_eq!(
        open(&folder.path().join("a.dat"), &pack(&bits), OpenOptions::default()).unwrap().layout().size,
        size(400, 250)
    );
}

#[test]
fn frames_that_share_a_byte_are_found() {
    for (width, height, given) in [(250, 250, false), (123, 77, true)] {
        let ((clip, pixels), folder) = (clip(width, height, 51), TempDir::new().unwrap());
        let options = OpenOptions {
            size: given.then_some(clip.sensor.size),
            orient: Some(Orientation::None),
            ..OpenOptions::default()
        };
        let mut recording = open(&folder.path().join("a.dat"), &pack(&pixels), options).unwrap();
        assert!(upright(&mut recording).unwrap() == pixels && recording.damage().is_none());
    }
}

#[test]
fn a_dark_recording_shares_a_byte_between_frames_as_the_lit_one_does() {
    let ((_, lit), folder) = (clip(250, 250, 51), TempDir::new().unwrap());
    let options = OpenOptions { orient: Some(Orientation::None), ..OpenOptions::default() };
    let lit = open(&folder.path().join("lit.dat"), &pack(&lit), options.clone()).unwrap();
    let dark: Vec<u8> = (0..51 * 62_500).map(|bit| u8::from(bit % 500_009 == 7)).collect();
    fs::write(folder.path().join("dark.dat"), pack(&dark)).unwrap();
    let mut recording = Recording::open_like(&folder.path().join("dark.dat"), &options, &lit).unwrap();
    assert_eq!(recording.length(), Some(51));
    assert!(upright(&mut recording).unwrap() == dark);
}

#[test]
fn rows_may_be_padded_by_under_64_bits_in_any_form() {
    let ((clip, pixels), folder) = (clip(200, 100, 80), TempDir::new().unwrap());
    let options = OpenOptions { size: Some(clip.sensor.size), ..OpenOptions::default() };
    let array = |width: usize| {
        let rows: Vec<u8> = pixels.chunks(200).flat_map(|row| [row, &vec![0; width - 200]].concat()).collect();
        npy("|u1", false, &[80, 100, width], &rows)
    };
    let plain: Vec<u8> = clip.bytes.chunks(25).flat_map(|row| [row, &[0; 7]].concat()).collect();
    for bytes in [plain, array(256)] {
        assert!(upright(&mut open(&folder.path().join("a"), &bytes, options.clone()).unwrap()).unwrap() == pixels);
    }
    assert!(refusal(&array(264), options).contains("leave out --size"));
}

#[test]
fn a_folder_is_one_stream_unless_a_part_is_missing() {
    let ((clip, pixels), folder) = (clip(120, 90, 60), TempDir::new().unwrap());
    for (number, part) in clip.bytes.chunks(6001).enumerate() {
        fs::write(folder.path().join(format!("{number}.dat")), part).unwrap();
    }
    fs::write(folder.path().join("._3.dat"), "a resource fork").unwrap();
    assert!(upright(&mut Recording::open(folder.path(), &OpenOptions::default()).unwrap()).unwrap() == pixels);
    fs::remove_file(folder.path().join("7.dat")).unwrap();
    assert!(Recording::open(folder.path(), &OpenOptions::default()).err().unwrap().to_string().contains("missing"));
}

#[test]
fn options_win_over_a_config_as_editors_save_it() {
    let folder = TempDir::new().unwrap();
    let (text, path) =
        ("# 数据\r\nspike_w: 16 # px\r\nspike_h: '4'\r\nlabeled_data_type: [7]\r\n", folder.path().join("class/a.dat"));
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16] {
        fs::write(folder.path().join("config.yaml"), saved).unwrap();
        let recording = open(&path, &[0x96; 80], OpenOptions::default()).unwrap();
        assert!(recording.layout().size == size(16, 4) && recording.cfa().unwrap_err().to_string().contains("--cfa"));
    }
    let options = OpenOptions {
        size: Some(size(8, 2)),
        cfa: Some(Cfa::Bggr),
        orient: Some(Orientation::None),
        ..OpenOptions::default()
    };
    let recording = Recording::open(&path, &options).unwrap();
    assert_eq!(
        (recording.length(), recording.cfa().unwrap(), recording.layout().orientation),
        (Some(40), Cfa::Bggr, Orientation::None)
    );
}

#[test]
fn arrays_of_every_type_order_and_packing_are_the_same_stream() {
    const SHAPE: [usize; 3] = [43, 21, 37];
    let ((_, pixels), folder) = (clip(37, 21, 43), TempDir::new().unwrap());
    let same = |bytes: &[u8], packed| {
        let mut recording =
            open(&folder.path().join("array"), bytes, OpenOptions { packed, ..OpenOptions::default() }).unwrap();
        upright(&mut recording).unwrap() == pixels
    };
    let in_fortran_order = |values: &[u8], [frames, height, width]: [usize; 3]| -> Vec<u8> {
        (0..values.len())
            .map(|i| values[(i % frames * height + i / frames % height) * width + i / frames / height])
            .collect()
    };
    let spikes: [(&str, &[u8]); 7] = [
        ("|b1", &[1]),
        ("|u1", &[255]),
        (">i2", &[0, 1]),
        ("<f2", &[0, 0x3c]),
        ("<f4", &255f32.to_le_bytes()),
        (">f8", &1f64.to_be_bytes()),
        ("<i8", &1i64.to_le_bytes()),
    ];
    for (dtype, spike) in spikes {
        let widened =
            |bits: &[u8]| bits.iter().flat_map(|bit| spike.iter().map(move |byte| byte * bit)).collect::<Vec<_>>();
        assert!(same(&npy(dtype, false, &[1, 43, 21, 37], &widened(&pixels)), None), "{dtype}");
        assert!(same(&npy(dtype, true, &SHAPE, &widened(&in_fortran_order(&pixels, SHAPE))), None), "{dtype}");
    }
    let along_width: Vec<u8> = pixels.chunks(37).flat_map(pack).collect();
    let along_time: Vec<u8> = in_fortran_order(&pixels, SHAPE).chunks(43).flat_map(pack).collect();
    assert!(same(&npy("|u1", false, &[43, 21, 5], &along_width), Some(Packed::Width)));
    assert!(same(&npy("|u1", true, &[6, 21, 37], &along_time), Some(Packed::Time)));

    let (spikes, label) = (npy("|u1", false, &SHAPE, &pixels), npy("<i8", false, &[], &[3; 8]));
    let picture = npy("|u1", false, &[21, 37, 3], &[9; 21 * 37 * 3]);
    for deflate in [false, true] {
        assert!(same(&npz(&[("label", &label), ("arr_0", &spikes), ("gt", &picture)], deflate), None));
    }
    assert!(refusal(&npz(&[("left", &spikes), ("right", &spikes)], true), OpenOptions::default()).contains("--key"));
    assert!(
        refusal(&npz(&[("seq", &npy("|u1", false, &[43, 21, 5], &along_width))], true), OpenOptions::default())
            .contains("--packed")
    );
    let mut spoilt = npz(&[("spk", &spikes)], true);
    let checksum = spoilt.len() - 22 - 53 + 16;
    spoilt[checksum] ^= 1;
    assert!(refusal(&spoilt, OpenOptions::default()).contains("checksum"));
}

#[test]
fn a_tagged_stream_reports_its_losses() {
    let (pixels, folder) = (vec![1; 3_000_000], TempDir::new().unwrap());
    let mut blocks = tagged_blocks(&pixels);
    blocks.drain(2500..2507);
    let mut recording =
        open(&folder.path().join("a.dat"), &[&[7; 5][..], &blocks.concat()].concat(), OpenOptions::default()).unwrap();
    assert_eq!(recording.count_frames().unwrap(), 3);
    assert!(recording.damage().unwrap().starts_with("7 blocks were lost, from frame 1"));
}

#[test]
fn a_tagged_frame_is_the_same_however_it_is_reached() {
    let folder = TempDir::new().unwrap();
    let mut blocks = tagged_blocks(&vec![0; 1_000_000]).concat().repeat(70);
    blocks.chunks_mut(128_000).zip(1..).for_each(|(frame, number)| frame[64_000] = number);
    // A spoilt tag, then a gap across two frames, and one within a frame.
    blocks[64 * 6500 + 63] ^= 0x55;
    blocks.drain(64 * 81_100..64 * 81_400);
    blocks.drain(64 * 19_990..64 * 20_005);
    let mut recording = open(&folder.path().join("a.dat"), &blocks, OpenOptions::default()).unwrap();
    let mut frame = vec![0; recording.layout().bytes()];
    for index in [69, 41, 10, 9, 40, 3, 64, 0] {
        assert_eq!((recording.read(index, &mut frame).unwrap(), frame[500 * 128]), (1, index as u8 + 1));
    }
    assert_eq!(recording.count_frames().unwrap(), 70);
    assert!(recording.damage().unwrap().starts_with("316 blocks were lost, from frame 3 "));
}

#[test]
fn a_bold_pattern_does_not_pass_for_a_frame() {
    let folder = TempDir::new().unwrap();
    for (width, height, side) in [(1000, 1000, 64), (1000, 1000, 100), (640, 480, 56), (1920, 1080, 120)] {
        let board =
            image::Rgb32FImage::from_fn(width, height, |x, y| image::Rgb([((x / side + y / side) % 2) as f32; 3]));
        let sensor = SpikeSensor { light: 0.7, ..SpikeSensor::ideal(size(width.into(), height.into()), Cfa::None) };
        let bytes = sensor.record(&CPU, 24, |_| board.clone()).unwrap();
        // It may be too regular to show its size, but it must not show another.
        match open(&folder.path().join("a.dat"), &bytes, OpenOptions::default()) {
            Ok(recording) => assert_eq!(recording.length(), Some(24), "{}", sensor.size),
            Err(error) => assert!(error.to_string().contains("--size"), "{error}"),
        }
    }
}

#[test]
fn a_fortran_array_is_the_same_across_the_pieces_that_it_is_read_in() {
    let (mut random, folder) = (rand_pcg::Pcg32::new(1, 1), TempDir::new().unwrap());
    for shape @ [frames, height, width] in [[101, 90, 70], [300_001, 2, 3]] {
        let stored: Vec<u8> = (0..frames * height * width).map(|_| random.random_range(0..2)).collect();
        let pixel = |i: usize| stored[(i % width * height + i / width % height) * frames + i / width / height];
        let options = OpenOptions { size: Some(size(width as u64, height as u64)), ..OpenOptions::default() };
        let mut recording = open(&folder.path().join("a"), &npy("|u1", true, &shape, &stored), options).unwrap();
        assert!(upright(&mut recording).unwrap().into_iter().eq((0..stored.len()).map(pixel)));
    }
}

#[test]
fn what_is_not_spikes_is_named() {
    let sized = || OpenOptions { size: Some(size(8, 8)), ..OpenOptions::default() };
    let grey: Vec<u8> = (0..9 * 8 * 8).map(|i| i as u8).collect();
    for (bytes, cause) in [
        (&b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"[..], "Git LFS"),
        ("<html>404: 没有找到</html>\n".as_bytes(), "text"),
        (b"\x89HDF\r\n\x1a\n\0\0\0\0", "h5py"),
        (include_bytes!("../assets/coffee.png"), "a picture"),
        (&npy("|u1", false, &[9, 8, 8], &grey), "grey values"),
        (&npy("<f4", false, &[9, 8, 8], &0.5f32.to_le_bytes().repeat(576)), "grey values"),
        (&npy("|u1", false, &[72, 8], &grey), "(T, H, W)"),
        (&npy("<U3", false, &[3, 8, 8], &grey), "bool, integers or floats"),
        (&npy("|u1", false, &[9, 100_000, 100_000], &grey), "not a possible size"),
    ] {
        let message = refusal(bytes, sized());
        assert!(message.contains(cause), "{message}");
    }
    let (_, pixels) = clip(60, 50, 64);
    let time_last: Vec<u8> = (0..pixels.len()).map(|i| pixels[i % 64 * 3000 + i / 64]).collect();
    assert!(refusal(&npy("|u1", false, &[50, 60, 64], &time_last), OpenOptions::default()).contains("last axis"));
    assert!(refusal(&pixels, OpenOptions::default()).contains("a byte for each pixel"));
    assert!(refusal(&vec![0; 250_000], OpenOptions::default()).contains("400x250 or 1000x1000 or 800x500 would fit"));
}
