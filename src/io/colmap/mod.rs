//! Tracks as a project for COLMAP's mapper. Its own matcher finds nothing among dots that all look alike.

mod database;
mod pairs;

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use image::GrayImage;

use super::Draft;
use super::album::Album;
use crate::error::{bad_input, require};
use crate::thermal::{Camera, Sighting};
use crate::{Error, ImageLayout, Result, Size};
use database::Database;
use pairs::Pairs;

const DATABASE: &str = "database.db";
const IMAGES: &str = "images";
const MODELS: &str = "sparse";
const SETTINGS: &str = "mapper.ini";
/// Its first line tells an export from a project of the user's own.
const SETTINGS_TEXT: &str = include_str!("mapper.ini");

/// A folder for `colmap mapper`, as it is being written: `database.db`, `images/`, `mapper.ini` and an empty `sparse/`.
/// Nothing appears there before [`ColmapExport::finish`].
pub struct ColmapExport {
    /// Closed before its draft is removed.
    database: Database,
    pictures: Album,
    /// The images wait beside it.
    draft: Draft,
    folder: PathBuf,
    size: Size,
    pairs: Pairs,
    images: u32,
    last_frame: Option<u64>,
}

impl ColmapExport {
    /// Starts an export of frames of one `size`. Without a camera, it takes a typical one, and logs a warning.
    ///
    /// An earlier export in the folder will be replaced, but for its settings, which may have been edited. A
    /// reconstruction there is refused, and so is any other file that would be lost.
    pub fn create(folder: &Path, size: Size, camera: Option<&Camera>) -> Result<Self> {
        camera.map(|camera| camera.check_fits(size)).transpose()?;
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        require_nothing_to_lose(folder)?;
        let draft = Draft::new(&folder.join(DATABASE))?;
        let layout = ImageLayout { size, channels: 1, sample_bytes: 1 };
        let pictures = Album::create(&draft.path().with_file_name(IMAGES), layout, "png".into())?;
        let database = Database::create(&draft.path(), size, camera.unwrap_or(&Camera::typical(size)));
        let database = database.map_err(writing_database(folder))?;
        if camera.is_none() {
            log::warn!(
                "warning: COLMAP is told of a lens {} degrees across with no distortion; for any other, give --camera",
                Camera::TYPICAL_VIEW
            );
        }
        Ok(Self {
            database,
            pictures,
            draft,
            folder: folder.into(),
            size,
            pairs: Pairs::default(),
            images: 0,
            last_frame: None,
        })
    }

    /// Adds a frame, with at most one sighting of each track. Frames must rise, and may skip. A track may miss a
    /// thousand of them and come back.
    pub fn add_frame(&mut self, frame: u64, picture: &GrayImage, sightings: &[Sighting]) -> Result<()> {
        let (size, tracks) = (Size::of(picture)?, sightings.iter().map(|sighting| sighting.track).collect::<Vec<_>>());
        require!(size == self.size, "frame {frame} is {size}, and the export {}; use frames of one size", self.size);
        require!(self.last_frame < Some(frame), "frame {frame} is out of turn; add frames in rising order");
        require!(
            HashSet::<_>::from_iter(&tracks).len() == tracks.len()
                && sightings.iter().flat_map(|sighting| sighting.place).all(f32::is_finite),
            "frame {frame} has a track twice, or at no finite place; give one sighting of each"
        );
        let (image, name, failed) = (self.images, format!("{frame:06}.png"), writing_database(&self.folder));
        self.pictures.push(frame, picture.as_raw())?;
        self.database.add_image(image, &name, sightings).map_err(&failed)?;
        for (earlier, matches) in self.pairs.add(image, &tracks) {
            self.database.add_matches(earlier, image, &matches).map_err(&failed)?;
        }
        (self.images, self.last_frame) = (image + 1, Some(frame));
        Ok(())
    }

    /// The line for a POSIX shell that reconstructs the finished export, into `sparse/0`.
    pub fn mapper_command(&self) -> String {
        // COLMAP reads the settings' paths from where it runs. With ./ before it, no name is taken for an option.
        let folder = Path::new(".").join(&self.folder).to_string_lossy().replace('\'', r"'\''");
        format!("(cd '{folder}' && colmap mapper --project_path {SETTINGS})")
    }

    /// Puts the files in their places.
    pub fn finish(self) -> Result<()> {
        let Self { database, pictures, draft, folder, .. } = self;
        pictures.finish()?;
        database.close().map_err(writing_database(&folder))?;
        require_nothing_to_lose(&folder)?;
        if !folder.join(SETTINGS).exists() {
            Draft::save(&folder.join(SETTINGS), SETTINGS_TEXT.as_bytes())?;
        }
        // The old database leaves first and the new one comes last, so that neither is ever beside the other's images.
        // SQLite would replay a log that an interrupted COLMAP left.
        let (failed, aside) =
            (Error::writing(&folder), |name: &str| draft.path().with_file_name(format!("old-{name}")));
        for name in [DATABASE, &format!("{DATABASE}-wal"), &format!("{DATABASE}-shm"), IMAGES] {
            unless_missing(fs::rename(folder.join(name), aside(name))).map_err(&failed)?;
        }
        fs::rename(draft.path().with_file_name(IMAGES), folder.join(IMAGES)).map_err(&failed)?;
        fs::create_dir_all(folder.join(MODELS)).map_err(&failed)?;
        draft.commit()
    }
}

/// Of an export's names, the folder may hold only what an earlier export wrote.
fn require_nothing_to_lose(folder: &Path) -> Result<()> {
    let inside = |name: &str| {
        let path = folder.join(name);
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        unless_missing::<Vec<PathBuf>>(entries).map_err(Error::writing(&path))
    };
    if let Some(model) = inside(MODELS)?.first() {
        return Err(bad_input!(
            "{model:?} would no longer fit the export beside it; move it, or choose another folder"
        ));
    }
    let settings = fs::read_to_string(folder.join(SETTINGS));
    let is_export = settings.is_ok_and(|text| text.lines().next() == SETTINGS_TEXT.lines().next());
    let is_frame = |path: &Path| {
        let number = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".png"));
        number.is_some_and(|number| number.len() >= 6 && number.parse::<u64>().is_ok())
    };
    let links = [DATABASE, IMAGES].map(|name| folder.join(name)).into_iter().filter(|path| path.is_symlink());
    let files =
        [DATABASE, SETTINGS].map(|name| folder.join(name)).into_iter().filter(|path| !is_export && path.exists());
    let images = inside(IMAGES)?.into_iter().filter(|path| !(is_export && is_frame(path)));
    match links.chain(files).chain(images).next() {
        Some(path) => {
            Err(bad_input!("{path:?} is not from an export, and one would replace it; choose another folder"))
        }
        None => Ok(()),
    }
}

fn unless_missing<T: Default>(result: std::io::Result<T>) -> std::io::Result<T> {
    result.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(T::default()) } else { Err(cause) })
}

fn writing_database(folder: &Path) -> impl Fn(rusqlite::Error) -> Error {
    |cause| Error::writing(&folder.join(DATABASE))(std::io::Error::other(cause))
}
