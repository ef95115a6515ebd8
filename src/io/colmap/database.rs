//! COLMAP's SQLite database. Images are counted from 0 here, and from 1 in it.

use std::path::Path;

use bytemuck::cast_slice;
use rusqlite::{Connection, Result, params};

use super::pairs::Match;
use crate::Size;
use crate::thermal::{Camera, Sighting};

/// COLMAP has the top-left pixel's centre here, where OpenCV has it at 0.
const FIRST_CENTRE: f32 = 0.5;
const OPENCV: u32 = 4;
const FULL_OPENCV: u32 = 6;
/// The kind of two-view geometry whose camera is known.
const CALIBRATED: u32 = 2;

pub struct Database(Connection);

impl Database {
    pub fn create(path: &Path, size: Size, camera: &Camera) -> Result<Self> {
        let connection = Connection::open(path)?;
        // The file is a draft, so there is nothing to roll back to.
        connection.execute_batch(concat!("PRAGMA journal_mode = OFF; BEGIN;", include_str!("schema.sql")))?;
        let centre = camera.centre.map(|centre| centre + f64::from(FIRST_CENTRE));
        let terms = [&camera.focal[..], &centre, &camera.distortion, &[0.0; 3]].concat();
        // The smaller model ends before k3.
        let (model, terms) =
            if camera.distortion[4] == 0.0 { (OPENCV, &terms[..8]) } else { (FULL_OPENCV, &terms[..]) };
        connection.execute(
            "INSERT INTO cameras VALUES (1, ?, ?, ?, ?, TRUE)",
            params![model, size.width, size.height, cast_slice::<_, u8>(terms)],
        )?;
        Ok(Self(connection))
    }

    pub fn add_image(&self, image: u32, name: &str, sightings: &[Sighting]) -> Result<()> {
        let places: Vec<_> =
            sightings.iter().map(|sighting| sighting.place.map(|place| place + FIRST_CENTRE)).collect();
        self.insert("INSERT INTO images (image_id, name, camera_id) VALUES (?, ?, 1)", params![image + 1, name])?;
        self.insert(
            "INSERT INTO keypoints VALUES (?, ?, 2, ?)",
            params![image + 1, places.len() as i64, cast_slice::<_, u8>(&places)],
        )
    }

    /// Tracks need no verifying, so their matches go in as inliers too.
    pub fn add_matches(&self, earlier: u32, later: u32, matches: &[Match]) -> Result<()> {
        let pair = i64::from(earlier + 1) * i64::from(i32::MAX) + i64::from(later + 1);
        let (rows, data) = (matches.len() as i64, cast_slice::<_, u8>(matches));
        self.insert("INSERT INTO matches VALUES (?, ?, 2, ?)", params![pair, rows, data])?;
        self.insert(
            "INSERT INTO two_view_geometries (pair_id, rows, cols, data, config) VALUES (?, ?, 2, ?, ?)",
            params![pair, rows, data, CALIBRATED],
        )
    }

    pub fn close(self) -> Result<()> {
        self.0.execute_batch("COMMIT")?;
        self.0.close().map_err(|(_, cause)| cause)
    }

    fn insert(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.0.prepare_cached(statement)?.execute(values).map(drop)
    }
}
