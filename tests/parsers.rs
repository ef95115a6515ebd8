//! Seeded properties of the project's own parsers: round trips, truncation and corruption.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spikeglow::io::{Sidecar, read_flo, write_flo};
use spikeglow::{Cfa, FlowField, Frames, Orientation, Size};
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
