//! What a COLMAP export writes, and what it spares.

mod common;

use std::fs;
use std::path::Path;

use common::*;
use image::GrayImage;
use spikeglow::Result;
use spikeglow::io::{ColmapExport, read_picture};
use spikeglow::thermal::{Camera, Sighting};
use tempfile::TempDir;

fn picture(frame: u64) -> GrayImage {
    GrayImage::from_pixel(8, 6, [frame as u8].into())
}

fn dot(track: u64, x: f32) -> Sighting {
    Sighting { track, frame: 0, place: [x, 2.0], zncc: 1.0 }
}

/// In each frame, track 0 comes after a track that is new.
fn begin(folder: &Path, frames: &[u64]) -> Result<ColmapExport> {
    let mut export = ColmapExport::create(folder, size(8, 6), None)?;
    for &frame in frames {
        export.add_frame(frame, &picture(frame), &[dot(frame + 1, 1.0), dot(0, 4.25)])?;
    }
    Ok(export)
}

/// Every file under a folder, hidden ones too.
fn files(folder: &Path) -> Vec<String> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file()).map(|path| path.strip_prefix(folder).unwrap().display().to_string()).collect()
}

#[track_caller]
fn refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn the_database_holds_the_camera_and_the_tracks_in_colmaps_terms() {
    let folder = TempDir::new().unwrap();
    begin(folder.path(), &[3, 9]).unwrap().finish().unwrap();
    let database = rusqlite::Connection::open(folder.path().join("database.db")).unwrap();
    let bytes = |query: &str| database.query_one(query, [], |row| row.get::<_, Vec<u8>>(0)).unwrap();

    let camera: Vec<f64> = bytemuck::pod_collect_to_vec(&bytes("SELECT params FROM cameras WHERE model = 4"));
    assert!(((4.0 / camera[0]).atan().to_degrees() - 12.0).abs() < 1e-9);
    assert_eq!(camera[1..], [camera[0], 4.0, 3.0, 0.0, 0.0, 0.0, 0.0]);
    let places =
        bytes("SELECT data FROM keypoints JOIN images USING (image_id) WHERE name = '000009.png' AND rows = 2");
    assert_eq!(places, bytemuck::cast_slice::<_, u8>(&[1.5f32, 2.5, 4.75, 2.5]));
    for table in ["matches", "two_view_geometries"] {
        let matches = bytes(&format!("SELECT data FROM {table} WHERE pair_id = 2147483649 AND rows = 1"));
        assert_eq!(matches, bytemuck::cast_slice::<_, u8>(&[1u32, 1]));
    }
    assert_eq!(read_picture(&folder.path().join("images/000009.png")).unwrap(), picture(9).into());
}

#[test]
fn an_export_replaces_an_earlier_one_wholly_or_not_at_all() {
    let folder = TempDir::new().unwrap();
    let at = folder.path();
    fs::write(at.join("notes.txt"), "mine").unwrap();
    begin(at, &[1, 2]).unwrap().finish().unwrap();
    let edited = fs::read_to_string(at.join("mapper.ini")).unwrap() + "num_threads=3\n";
    fs::write(at.join("mapper.ini"), &edited).unwrap();

    let first = fs::read(at.join("database.db")).unwrap();
    drop(begin(at, &[7]));
    assert_eq!(files(at), ["database.db", "images/000001.png", "images/000002.png", "mapper.ini", "notes.txt"]);
    assert_eq!(fs::read(at.join("database.db")).unwrap(), first);

    fs::write(at.join("database.db-wal"), "stale").unwrap();
    begin(at, &[7]).unwrap().finish().unwrap();
    assert_eq!(files(at), ["database.db", "images/000007.png", "mapper.ini", "notes.txt"]);
    assert_ne!(fs::read(at.join("database.db")).unwrap(), first);
    assert_eq!(fs::read_to_string(at.join("mapper.ini")).unwrap(), edited);
}

#[test]
fn a_users_own_files_and_reconstructions_are_spared() {
    let own = ["database.db", "mapper.ini", "images", "images/000001.png"].map(|name| (name, false));
    for (name, after_export) in own.into_iter().chain([("images/cat.png", true), ("sparse/0/images.bin", true)]) {
        let folder = TempDir::new().unwrap();
        let (at, path) = (folder.path(), folder.path().join(name));
        if after_export {
            begin(at, &[1]).unwrap().finish().unwrap();
        }
        let under_way = begin(at, &[2]).unwrap();
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, "mine")).unwrap();
        refused(under_way.finish(), name.trim_end_matches("/images.bin"));
        refused(begin(at, &[2]), name.trim_end_matches("/images.bin"));
        assert_eq!(
            (fs::read_to_string(&path).unwrap(), files(at).len()),
            ("mine".into(), if after_export { 4 } else { 1 })
        );
    }
}

#[test]
fn what_does_not_fit_is_named() {
    let folder = TempDir::new().unwrap();
    let (at, large) = (folder.path(), Camera::typical(size(640, 512)));
    refused(ColmapExport::create(at, size(8, 6), Some(&large)), "is for 640x512, and the video is 8x6");
    refused(ColmapExport::create(at, size(8, 6), Some(&Camera { size: None, ..large })), "outside a video of 8x6");
    let mut export = begin(at, &[4]).unwrap();
    refused(export.add_frame(4, &picture(4), &[]), "out of turn");
    refused(export.add_frame(5, &GrayImage::new(6, 8), &[]), "frame 5 is 6x8");
    refused(export.add_frame(5, &picture(5), &[dot(1, 1.0), dot(1, 3.0)]), "a track twice");
    refused(export.add_frame(5, &picture(5), &[dot(1, f32::NAN)]), "no finite place");
    export.add_frame(5, &picture(5), &[]).and_then(|()| export.finish()).unwrap();
}
