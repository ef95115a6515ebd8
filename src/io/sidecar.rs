//! `NAME.json`, which says what `NAME.dat` holds.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Draft;
use crate::error::{bad_input, require};
use crate::{Cfa, Error, Orientation, Result};

const FORMAT: &str = "spikeglow-spikes";
const VERSION: u32 = 1;

/// What a recording's own bytes can't say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sidecar {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The pattern of the upright image.
    pub cfa: Cfa,
    /// How stored rows become upright.
    pub orientation: Orientation,
    /// Spikes a frame at white, in a simulated recording.
    pub light: Option<f32>,
}

impl Sidecar {
    /// The sidecar of a recording, if it has one. Another program's JSON of the same name is not one.
    pub fn beside(recording: &Path) -> Result<Option<Self>> {
        let path = recording.with_extension("json");
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path).map_err(Error::reading(&path))?;
        let text = String::from_utf8_lossy(&bytes);
        if !text.contains(FORMAT) {
            return Ok(None);
        }
        let damaged = |cause| bad_input!("the sidecar {path:?} is damaged: {cause}; mend or remove it");
        let json: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(damaged)?;
        require!(
            json["version"] == VERSION,
            "{path:?} has format version {}, not {VERSION}; upgrade spikeglow",
            json["version"]
        );
        serde_json::from_value(json).map(Some).map_err(damaged)
    }

    /// Writes the sidecar of a recording.
    pub fn write_beside(&self, recording: &Path) -> Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            format: &'a str,
            version: u32,
            #[serde(flatten)]
            content: &'a Sidecar,
        }
        let json = serde_json::to_string_pretty(&Versioned { format: FORMAT, version: VERSION, content: self });
        Draft::save(&recording.with_extension("json"), (json.expect("plain fields serialise") + "\n").as_bytes())
    }
}
