//! A calibration as a `.npz` file.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use npyz::{AutoSerialize, WriterBuilder};

use crate::error::{bad_input, require};
use crate::io::Draft;
use crate::{Calibration, Error, Result, Size};

const VERSION: f32 = 1.0;

impl Calibration {
    /// Writes a `.npz` of the float32 arrays `version`, `gain` and `dark`.
    pub fn save(&self, path: &Path) -> Result<()> {
        let shape = [self.size.height.into(), self.size.width.into()];
        let archive = || {
            let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
            for (name, shape, values) in
                [("version", &[][..], &[VERSION][..]), ("gain", &shape, &self.gain), ("dark", &shape, &self.dark)]
            {
                archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default())?;
                let options = npyz::WriteOptions::new_header_only().dtype(f32::default_dtype());
                options.shape(shape).writer(&mut archive).write_header_only()?;
                archive.write_all(bytemuck::cast_slice(values))?;
            }
            Ok(archive.finish()?.into_inner())
        };
        Draft::save(path, &archive().map_err(Error::writing(path))?)
    }

    /// Reads what [`Calibration::save`] wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            bad_input!("{path:?} is not a calibration: {cause}; make one with spikeglow calibrate spikes")
        };
        let file = std::fs::File::open(path).map_err(Error::reading(path))?;
        let mut archive = zip::ZipArchive::new(file).map_err(|cause| unusable(&cause))?;
        let mut array = |name: &str| {
            // The largest sensor's, and its header.
            let (mut npy, most) = (Vec::new(), 4 * u64::from(Size::MAX_SIDE).pow(2) + 4096);
            let entry = archive
                .by_name(&format!("{name}.npy"))
                .map_err(|cause| unusable(&format!("its {name} array: {cause}")))?;
            entry.take(most).read_to_end(&mut npy).map_err(|cause| unusable(&cause))?;
            crate::io::floats_of(path, npy)
        };
        let version = array("version")?.1;
        require!(version == [VERSION], "{path:?} has format version {version:?}, not {VERSION}; upgrade spikeglow");
        let ((shape, gain), (dark_shape, dark)) = (array("gain")?, array("dark")?);
        let ([height, width], true) = (shape[..].try_into().unwrap_or([0; 2]), shape == dark_shape) else {
            return Err(unusable(&"its arrays differ in shape"));
        };
        let size = Size::new(width, height).map_err(|cause| unusable(&cause))?;
        Self::new(size, gain, dark).map_err(|cause| bad_input!("{path:?}: {cause}"))
    }
}
