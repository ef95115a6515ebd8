//! The camera's model and its YAML.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spikeglow::Size;
use spikeglow::thermal::Camera;
use tempfile::TempDir;

const LENS: Camera =
    Camera { size: None, focal: [450.0, 440.0], centre: [310.5, 250.0], distortion: [-0.4, 0.2, 1e-3, -2e-3, 0.0] };

const OPENCV: &str = "%YAML 1.2
---
calibration_time: \"Mon Jan  4 10:00:00 2021\"
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 450., 0., 3.105e+02, 0., 440.,
       250., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 4
   cols: 1
   dt: d
   data: [ -0.4, 0.2, 1.e-03, -2.e-03 ]
";

const ROS: &str = "image_width: 640
image_height: 512
camera_matrix: {rows: 3, cols: 3, data: [450, 0, 310.5, 0, 440, 250, 0, 0, 1]}
distortion_model: rational_polynomial
distortion_coefficients: {rows: 1, cols: 8, data: [-0.4, 0.2, 0.001, -0.002, 0, 0, 0, 0]}
";

fn load(text: impl AsRef<[u8]>) -> spikeglow::Result<Camera> {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("camera.yaml"), text).unwrap();
    Camera::load(&folder.path().join("camera.yaml"))
}

#[test]
fn the_files_of_opencv_and_ros_open() {
    for heading in ["%YAML 1.2\n---", "%YAML:1.0\n---", "\u{feff}%YAML:1.0"] {
        assert_eq!(load(OPENCV.replace("%YAML 1.2\n---", heading).replace('\n', "\r\n")).unwrap(), LENS);
    }
    assert_eq!(load(ROS).unwrap(), Camera { size: Size::new(640, 512).ok(), ..LENS });
}

#[test]
fn other_lens_models_are_refused() {
    let changes = [("0, 0]}", "0, 1]}", "8 distortion"), ("rational_polynomial", "equidistant", "fisheye")];
    for (old, new, cause) in changes.into_iter().chain([("[450", "[-450", "focal"), ("450, 0", "450, 2", "matrix")]) {
        let message = load(ROS.replace(old, new)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_point_lands_where_the_formula_says() {
    let [x, y] = LENS.project([1.0, -0.5, 2.0]);
    assert!((x - 510.925_781_25).abs() < 1e-9 && (y - 152.014_062_5).abs() < 1e-9, "{x}, {y}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(128) })]

    #[test]
    fn a_ray_projects_to_its_pixel(pixel in [0.0..640.0, 0.0..512.0], k1 in -0.45..0.5) {
        let camera = Camera { distortion: [k1, 0.2, 1e-3, -2e-3, 0.0], ..LENS };
        let back = camera.project(camera.ray(pixel));
        prop_assert!((back[0] - pixel[0]).hypot(back[1] - pixel[1]) < 1e-6);
    }

    #[test]
    fn a_file_round_trips_and_survives_damage(distortion in prop::array::uniform5(prop::num::f64::NORMAL), at: prop::sample::Index, byte: u8) {
        let folder = TempDir::new().unwrap();
        let (path, camera) = (folder.path().join("a.yaml"), Camera { size: Size::new(64, 48).ok(), distortion, ..LENS });
        camera.save(&path).unwrap();
        prop_assert_eq!(Camera::load(&path).unwrap(), camera);

        let mut bytes = std::fs::read(&path).unwrap();
        let at = at.index(bytes.len() - 1);
        prop_assert!(load(&bytes[..at]).is_err());
        bytes[at] = byte;
        match load(bytes) {
            Ok(camera) => prop_assert!(camera.ray([1.0, 2.0]).iter().all(|x| x.is_finite())),
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 1),
        }
    }
}
