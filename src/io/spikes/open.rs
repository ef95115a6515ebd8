//! Finds a recording's form and layout: from the options, then a sidecar, then the content.

use std::path::Path;

use super::array::Array;
use super::content::{self, Counts};
use super::foreign::refuse_other_formats;
use super::headerless::{self, Packing};
use super::parts::bytes_at;
use super::sidecar::Config;
use super::tagged::{self, Tagged};
use super::{Bytes, Evidence, Findings, Packed, Plain, Recording, Sidecar, Source};
use crate::error::require;
use crate::io::LazyArray;
use crate::io::bytes::REMEMBERED;
use crate::io::numpy::{self, Header, npz};
use crate::{Cfa, FrameLayout, Orientation, Result, Size};

/// What the user knows of a recording. It wins over a sidecar, and that over the content.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct OpenOptions {
    /// The frames' size, for files that don't say
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// The colour pattern of the upright image [default: the sidecar's, or none unless the content is a mosaic]
    #[arg(long)]
    pub cfa: Option<Cfa>,
    /// How stored rows become upright [default: the sidecar's, or flip for a plain .dat and none for the rest]
    #[arg(long)]
    pub orient: Option<Orientation>,
    /// The axis along which an array's bits are packed, lowest bit first
    #[arg(long)]
    pub packed: Option<Packed>,
    /// The array to take from a .npz, where several could be the spikes
    #[arg(long)]
    pub key: Option<String>,
}

const SPIKES: npz::Wanted = npz::Wanted {
    name: "spikes",
    // A picture beside the spikes has few channels.
    fits: |shape| matches!(shape, &[frames, _, row] if frames > 4 && row > 4),
    keys: &["spk", "seq", "spike", "spikes"],
    remembered: REMEMBERED,
};

/// The first of these that is known, and how.
fn first_known<T>(option: Option<T>, sidecar: Option<T>) -> Option<(T, Evidence)> {
    option.map(|value| (value, Evidence::Option)).or(sidecar.map(|value| (value, Evidence::Sidecar)))
}

struct Opened {
    source: Box<dyn Source>,
    layout: FrameLayout,
    form: String,
    size: Evidence,
    packing: Option<Packing>,
    is_array: bool,
}

impl Opened {
    fn array(array: Array, form: String) -> Self {
        Self {
            layout: array.layout,
            source: Box::new(array),
            form,
            size: Evidence::Header,
            packing: None,
            is_array: true,
        }
    }
}

impl Recording {
    /// Opens a `.dat`, `.npy` or `.npz` file, a folder of numbered `.dat` files, a pipe, or `-` for standard input.
    /// The content decides the form, not the name.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        Self::open_with(path, options, None)
    }

    /// Opens a recording from the same camera as `other`, which may be too dark to show its own layout.
    pub fn open_like(path: &Path, options: &OpenOptions, other: &Self) -> Result<Self> {
        Self::open_with(path, &OpenOptions { cfa: other.cfa, ..options.clone() }, other.packing)
    }

    /// Reads an array as [`Recording::open`] reads one in a `.npy` file.
    #[doc(hidden)]
    pub fn from_array(array: LazyArray, options: &OpenOptions) -> Result<Self> {
        require!(options.key.is_none(), "the array is not a .npz archive; leave out --key");
        let (path, (header, bytes)) = (LazyArray::name(), array.open()?);
        let opened = Opened::array(Array::open(path, header, bytes, options.packed)?, "array".into());
        Self::settle(path, opened, options, None, None)
    }

    fn open_with(path: &Path, options: &OpenOptions, known: Option<Packing>) -> Result<Self> {
        let (mut bytes, container) = bytes_at(path)?;
        let opening = bytes.take(0, tagged::SAMPLE)?;
        require!(!opening.is_empty(), "{path:?} is empty; record or copy it again");
        refuse_other_formats(path, &opening)?;
        let is_array = opening.starts_with(numpy::MAGIC) || opening.starts_with(npz::MAGIC);
        let array_options = options.packed.is_some() || options.key.is_some();
        require!(is_array || !array_options, "{path:?} is not a NumPy array; leave out --packed and --key");

        // `NAME.json` describes `NAME.dat`, not an array that was saved from it under the same name.
        let has_sidecars =
            path != "-" && !(options.size.is_some() && options.cfa.is_some() && options.orient.is_some());
        let sidecar = if has_sidecars && !is_array { Sidecar::beside(path)? } else { None };
        let config = if has_sidecars && sidecar.is_none() && (options.size.is_none() || options.cfa.is_none()) {
            Config::above(path)?
        } else {
            None
        };
        let stated =
            sidecar.as_ref().map(|sidecar| Size::new(sidecar.width.into(), sidecar.height.into())).transpose()?;
        let stated = first_known(options.size, stated.or(config.as_ref().map(|config| config.size)));

        let opened = match tagged::recognise(&opening) {
            _ if is_array => open_array(path, bytes, options, opening.starts_with(npz::MAGIC))?,
            Some(start) => {
                let (source, form) = (Box::new(Tagged::new(bytes, start)), "tagged .dat".into());
                Opened { source, layout: tagged::LAYOUT, form, size: Evidence::Header, packing: None, is_array }
            }
            None => open_plain(path, bytes, stated, known, &opening)?,
        };
        Self::settle(path, Opened { form: opened.form + &container, ..opened }, options, sidecar, config)
    }

    /// Finds what the form leaves open: the orientation and the colour pattern.
    fn settle(
        path: &Path,
        opened: Opened,
        options: &OpenOptions,
        sidecar: Option<Sidecar>,
        config: Option<Config>,
    ) -> Result<Self> {
        let Opened { source, mut layout, form, size, packing, is_array } = opened;
        if let Some(given) = options.size.filter(|given| *given != layout.size) {
            let fits = given.height == layout.size.height && headerless::is_padded_row(layout.row_bits, given.width);
            require!(fits, "{path:?} says that its frames are {}, not {given}; leave out --size", layout.size);
            layout.size = given;
        }
        let (orientation, cfa);
        (layout.orientation, orientation) =
            first_known(options.orient, sidecar.as_ref().map(|sidecar| sidecar.orientation))
                .unwrap_or((layout.orientation, Evidence::Assumed));
        let named = first_known(options.cfa, sidecar.as_ref().map(|sidecar| sidecar.cfa));
        let findings = Findings {
            form,
            size,
            orientation,
            cfa: Evidence::Content,
            light: sidecar.and_then(|sidecar| sidecar.light),
        };
        let mut recording = Self { path: path.into(), source, layout, packing, cfa: None, findings, watch: None };

        let may_be_transposed = is_array && options.packed.is_none() && options.size.is_none();
        let frames = recording.sample_frames(if named.is_some() && !may_be_transposed {
            1
        } else {
            Counts::frames_wanted(layout.bytes())
        })?;
        require!(!frames.is_empty(), "{path:?} holds less than one {} frame; check --size", layout.size);
        require!(
            !(may_be_transposed && content::time_runs_along_rows(&frames, layout.bytes())),
            "time seems to be the last axis of {path:?}; save the spikes as (T, H, W)"
        );
        (recording.cfa, cfa) = match named {
            Some((cfa, evidence)) => (Some(cfa), evidence),
            None if config.is_some_and(|config| config.is_mosaic) => (None, Evidence::Sidecar),
            None => ((!Counts::of(&frames, layout.bytes()).is_mosaic(layout)).then_some(Cfa::None), Evidence::Content),
        };
        recording.findings.cfa = cfa;
        // A short clip is whole in its sample, and needn't be packed twice.
        if is_array
            && recording.length() == Some((frames.len() / layout.bytes()) as u64)
            && recording.damage().is_none()
        {
            recording.source = Recording::from_bytes(frames, layout, Cfa::None).source;
        }
        Ok(recording)
    }

    /// From some way in, as a recording may open in the dark, unless only its start is quick to reach.
    fn sample_frames(&mut self, most: usize) -> Result<Vec<u8>> {
        let length = self.length().filter(|_| self.findings.size != Evidence::Header);
        let room = self.length().map_or(self.rereadable(most), |length| length.min(most as u64) as usize);
        let mut frames = vec![0; room * self.layout.bytes()];
        let count = self.read(length.unwrap_or(0).saturating_sub(most as u64) * 2 / 5, &mut frames)?;
        frames.truncate(count * self.layout.bytes());
        Ok(frames)
    }
}

fn open_array(path: &Path, bytes: Box<dyn Bytes>, options: &OpenOptions, is_archive: bool) -> Result<Opened> {
    require!(path.is_file(), "an array can't be read from a pipe or a folder; give its file");
    let (form, mut bytes) = match is_archive {
        true => npz::find(path, options.key.as_deref(), &SPIKES)
            .map(|entry| (format!(".npz, array {:?}", entry.key), entry.npy))?,
        false => (".npy".into(), bytes),
    };
    Ok(Opened::array(Array::open(path, Header::read(path, &mut *bytes)?, bytes, options.packed)?, form))
}

fn open_plain(
    path: &Path,
    mut bytes: Box<dyn Bytes>,
    stated: Option<(Size, Evidence)>,
    known: Option<Packing>,
    opening: &[u8],
) -> Result<Opened> {
    let (packing, size) = match (stated, known.filter(|known| stated.is_none_or(|(size, _)| size == known.layout.size)))
    {
        (_, Some(known)) => (known, Evidence::Option),
        (Some((size, evidence)), None) => (headerless::with_padding(path, &mut *bytes, size)?, evidence),
        (None, None) => (headerless::from_content(path, &mut *bytes, opening)?, Evidence::Content),
    };
    let Packing { layout, frame_bits } = packing;
    let padding = if layout.row_bits > layout.size.width {
        format!(", rows padded to {} bits", layout.row_bits)
    } else {
        String::new()
    };
    let source = Box::new(Plain { bytes, frame_bits });
    Ok(Opened { source, layout, form: format!("plain .dat{padding}"), size, packing: Some(packing), is_array: false })
}
