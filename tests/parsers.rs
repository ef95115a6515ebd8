//! Seeded properties of the project's own parsers: round trips, truncation and corruption.

mod common;

use common::{npy, pack, tagged_blocks, upright};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spikeglow::io::{Crop, OpenOptions, Recording, Sidecar, read_flo, write_flo};
use spikeglow::{Calibration, Cfa, FlowField, Frames, Orientation, Size};
use tempfile::TempDir;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(128) })]

    #[test]
    fn frames_are_a_python_range(first in 0u64..99, length in 1u64..99, step in 1usize..40) {
        let frames: Frames = format!("{first}:{}:{step}", first + length).parse().unwrap();
        prop_assert!(frames.iter().eq((first..first + length).step_by(step)));
        prop_assert_eq!(frames.count(), Some(frames.iter().count() as u64));
    }

    #[test]
    fn any_text_is_frames_a_size_or_an_error(text in "[0-9]{0,21}([:x -][0-9]{0,21}){0,3}") {
        if let Ok(frames) = text.parse::<Frames>().and_then(|frames| frames.within(1000)) {
            prop_assert!(frames.iter().all(|frame| frame < 1000));
        }
        if let Ok(size) = text.parse::<Size>() {
            prop_assert_eq!(size.to_string().parse::<Size>().unwrap(), size);
        }
    }

    #[test]
    fn a_flo_file_round_trips_and_survives_damage(width in 1u64..9, values in prop::collection::vec([-99f32..99.0, -99f32..99.0], 24), at: prop::sample::Index, byte: u8) {
        let folder = TempDir::new().unwrap();
        let (path, size) = (folder.path().join("a.flo"), Size::new(width, 3).unwrap());
        let flow = FlowField { size, motion: values[..size.pixels()].to_vec() };
        write_flo(&path, &flow).unwrap();
        prop_assert_eq!(read_flo(&path).unwrap(), flow);

        let mut bytes = std::fs::read(&path).unwrap();
        let at = at.index(bytes.len());
        std::fs::write(&path, &bytes[..at]).unwrap();
        prop_assert!(read_flo(&path).is_err());
        bytes[at] = byte;
        std::fs::write(&path, &bytes).unwrap();
        if let Ok(flow) = read_flo(&path) {
            prop_assert!(flow.motion.len() == flow.size.pixels() && flow.motion.as_flattened().iter().all(|x| x.is_finite()));
        }
    }

    #[test]
    fn both_spellings_of_a_crop_agree(x: u32, y: u32, width in 0u32..9000, height in 1u32..99, junk in "[0-9,x+-]{0,12}") {
        prop_assert_eq!(format!("{x},{y},{width},{height}").parse::<Crop>().ok(), format!("{width}x{height}+{x}+{y}").parse::<Crop>().ok());
        prop_assert!(junk.parse::<Crop>().is_err() || junk.len() >= 7);
    }

    #[test]
    fn an_array_round_trips_and_a_cut_costs_only_whole_frames(bits in prop::collection::vec(0u8..2, 5 * 3 * 7), wide: bool, at: prop::sample::Index) {
        let data: Vec<u8> = if wide { bits.iter().flat_map(|bit| f64::from(*bit).to_le_bytes()).collect() } else { bits.clone() };
        let file = npy(if wide { "<f8" } else { "|u1" }, false, &[5, 3, 7], &data);
        prop_assert_eq!(&read_all(&file, None).unwrap(), &bits);
        let cut = at.index(file.len());
        let frames = cut.saturating_sub(file.len() - data.len()) / (data.len() / 5);
        prop_assert_eq!(read_all(&file[..cut], None).ok(), (frames > 0).then(|| bits[..21 * frames].to_vec()));
    }

    #[test]
    fn a_damaged_array_is_read_or_refused(fortran: bool, changes in prop::collection::vec((0usize..170, prop::sample::select(&b"0129(),'<>fub \x00\xff"[..])), 1..4)) {
        let mut file = npy("|u1", fortran, &[5, 3, 7], &[1; 105]);
        for (at, byte) in changes {
            file[at] = byte;
        }
        prop_assert!(read_all(&file, None).map_or_else(|error| !error.to_string().contains('\n'), |pixels| pixels.len() <= 105 * 8));
    }

    #[test]
    fn a_shape_of_any_size_is_refused_before_allocating(shape in prop::collection::vec(prop_oneof![1usize..9000, any::<usize>()], 0..5), fortran: bool) {
        prop_assert!(read_all(&npy("<f8", fortran, &shape, &[0; 7]), None).is_err());
    }

    #[test]
    fn a_plain_stream_of_any_bytes_is_its_whole_frames(bits in prop::collection::vec(0u8..2, 0..4000)) {
        let bytes = pack(&bits);
        prop_assert!(read_all(&bytes, None).is_err());
        let pixels = read_all(&bytes, Some("13x5")).unwrap_or_default();
        prop_assert_eq!(pixels.len(), bytes.len() / 9 * 65);
    }

    #[test]
    fn a_damaged_config_is_read_or_refused(at in 0usize..48, byte: u8) {
        let (folder, mut text) = (TempDir::new().unwrap(), b"spike_w: 16\nspike_h: 4\nlabeled_data_type: [0, 1]".to_vec());
        text[at] = byte;
        std::fs::write(folder.path().join("config.yaml"), text).unwrap();
        std::fs::write(folder.path().join("a.dat"), [0x96; 800]).unwrap();
        if let Ok(recording) = Recording::open(&folder.path().join("a.dat"), &OpenOptions::default()) {
            prop_assert!(at == 9 || at == 10 || at == 11 || recording.layout().size.width() == 16);
        }
    }

    #[test]
    fn a_damaged_calibration_is_refused_or_unchanged(at: prop::sample::Index, byte: u8, cut: bool) {
        let (folder, mut bytes) = (TempDir::new().unwrap(), include_bytes!("data/calibration-1.npz").to_vec());
        let (path, at) = (folder.path().join("a.npz"), at.index(bytes.len()));
        if cut { bytes.truncate(at) } else { bytes[at] = byte }
        std::fs::write(&path, bytes).unwrap();
        prop_assert!(Calibration::load(&path).ok().is_none_or(|calibration| calibration == version_1_calibration()));
    }

    #[test]
    fn a_sidecar_round_trips_and_is_never_half_read(width: u32, height: u32, light in prop::option::of(0f32..1.0), at: prop::sample::Index) {
        let folder = TempDir::new().unwrap();
        let (recording, path) = (folder.path().join("a.dat"), folder.path().join("a.json"));
        let sidecar = Sidecar { width, height, cfa: Cfa::Gbrg, orientation: Orientation::Rotate180, light };
        sidecar.write_beside(&recording).unwrap();
        prop_assert_eq!(Sidecar::beside(&recording).unwrap(), Some(sidecar));
        let text = std::fs::read(&path).unwrap();
        std::fs::write(&path, &text[..at.index(text.len() - 1)]).unwrap();
        prop_assert!(!matches!(Sidecar::beside(&recording), Ok(Some(_))));
    }
}

#[test]
fn a_version_1_sidecar_opens_and_a_later_one_is_refused() {
    let folder = TempDir::new().unwrap();
    let open = |version: u32| {
        let text = r#"{"format": "spikeglow-spikes", "version": V, "width": 400, "height": 250, "cfa": "rggb", "orientation": "flip", "light": 0.5}"#;
        std::fs::write(folder.path().join("a.json"), text.replace('V', &version.to_string())).unwrap();
        Sidecar::beside(&folder.path().join("a.dat"))
    };
    let expected =
        Sidecar { width: 400, height: 250, cfa: Cfa::Rggb, orientation: Orientation::Flip, light: Some(0.5) };
    assert_eq!(open(1).unwrap(), Some(expected));
    assert!(open(2).unwrap_err().to_string().contains("upgrade"));
}

fn read_all(bytes: &[u8], size: Option<&str>) -> spikeglow::Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let options =
        OpenOptions { size: size.map(|size| size.parse().unwrap()), cfa: Some(Cfa::None), ..OpenOptions::default() };
    upright(&mut Recording::open(file.path(), &options)?)
}

fn version_1_calibration() -> Calibration {
    Calibration::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/calibration-1.npz").as_ref()).unwrap()
}

#[test]
fn a_version_1_calibration_opens_and_round_trips() {
    let (calibration, folder) = (version_1_calibration(), TempDir::new().unwrap());
    assert_eq!(
        (calibration.gain(), calibration.dark()),
        (&[1.0, 0.0, 0.75, 1.25, 1.0, 1.0][..], &[0.0, 1.0, 0.0, 0.125, 0.0, 0.0][..])
    );
    calibration.save(&folder.path().join("a.npz")).unwrap();
    assert_eq!(Calibration::load(&folder.path().join("a.npz")).unwrap(), calibration);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(12) })]

    #[test]
    fn a_tagged_stream_stays_aligned_whatever_is_lost(
        late in 1usize..2000,
        gaps in prop::collection::vec((4000usize..7000, 1usize..300), 0..4),
        spoilt in 2100usize..3900,
        tag: [u8; 2],
        tail in 0usize..128_000,
    ) {
        let mut pixels: Vec<u8> = (0..5_000_000u32).map(|i| (i.wrapping_mul(i) >> 9 & 1) as u8).collect();
        let mut blocks = tagged_blocks(&pixels);
        blocks[spoilt][62..].copy_from_slice(&tag);
        for index in gaps.iter().flat_map(|&(first, count)| first..first + count).chain([spoilt]) {
            pixels[500 * index..][..500].fill(0);
            if index != spoilt {
                blocks[index].clear();
            }
        }
        let stream = [blocks[late..8000].concat(), blocks[8000..].concat()[..tail].to_vec()].concat();
        prop_assert!(read_all(&stream, None).unwrap() == pixels[1_000_000..4_000_000]);
    }
}
