//! Files that say what a recording holds: our `NAME.json`, and SpikeCV's `config.yaml`.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{bad_input, require};
use crate::io::Draft;
use crate::{Cfa, Error, Orientation, Result, Size};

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
        let Some(text) = text_mentioning(&path, FORMAT)? else { return Ok(None) };
        let damaged = |cause| bad_input!("the sidecar {path:?} is damaged: {cause}; mend or remove it");
        let json: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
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

/// A file's text, if it exists and has the word near its start.
fn text_mentioning(path: &Path, word: &str) -> Result<Option<String>> {
    const LONGEST: u64 = 1 << 20;
    let mut bytes = Vec::new();
    if path.is_file() {
        std::fs::File::open(path)
            .and_then(|file| file.take(LONGEST).read_to_end(&mut bytes))
            .map_err(Error::reading(path))?;
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(text.contains(word).then(|| text.into_owned()))
}

/// What SpikeCV's `config.yaml` says.
pub struct Config {
    pub size: Size,
    pub is_mosaic: bool,
}

impl Config {
    /// The one in a recording's folder, or else in the folder above.
    pub fn above(recording: &Path) -> Result<Option<Self>> {
        // Links stay unresolved: data sets often link to their files.
        let recording = std::path::absolute(recording).map_err(Error::reading(recording))?;
        for folder in recording.ancestors().skip(usize::from(!recording.is_dir())).take(2) {
            let path = folder.join("config.yaml");
            if let Some(text) = text_mentioning(&path, "spike_w")? {
                return Self::parse(&text)
                    .map(Some)
                    .map_err(|cause| bad_input!("{path:?}: {cause}; mend it, or give --size and --cfa"));
            }
        }
        Ok(None)
    }

    fn parse(text: &str) -> Result<Self> {
        use yaml_rust2::Yaml;
        /// SpikeCV's `labeled_data_type` for a colour camera.
        const BAYER: u64 = 7;
        let documents = yaml_rust2::YamlLoader::load_from_str(text).map_err(|cause| bad_input!("{cause}"))?;
        let yaml = documents.first().unwrap_or(&Yaml::Null);
        let number = |value: &Yaml| match value {
            Yaml::Integer(number) => u64::try_from(*number).ok(),
            Yaml::String(text) | Yaml::Real(text) => text.trim().trim_end_matches(".0").parse().ok(),
            _ => None,
        };
        let side = |key| number(&yaml[key]).ok_or_else(|| bad_input!("{key} is missing or not a whole number"));
        let kinds = &yaml["labeled_data_type"];
        let kinds = kinds.as_vec().map_or(std::slice::from_ref(kinds), Vec::as_slice);
        Ok(Self {
            size: Size::new(side("spike_w")?, side("spike_h")?)?,
            is_mosaic: kinds.iter().any(|kind| number(kind) == Some(BAYER)),
        })
    }
}
