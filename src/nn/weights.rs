//! Weights, and their safetensors files.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{Architecture, Task};
use crate::error::{bad_input, require};
use crate::io::Draft;
use crate::{Error, Result};

const FORMAT: &str = "spikeglow-network";
const VERSION: &str = "1";
const LARGEST_FILE: u64 = 256 << 20;
/// An f16 holds no more.
const LARGEST_WEIGHT: f32 = 6e4;

const SHIPPED: [&[u8]; 4] = [
    include_bytes!("../../assets/net.safetensors"),
    include_bytes!("../../assets/ssl-colour.safetensors"),
    include_bytes!("../../assets/ssl-grey.safetensors"),
    include_bytes!("../../assets/reversal.safetensors"),
];

/// A trained network.
#[derive(Clone, PartialEq)]
pub struct Weights {
    architecture: Architecture,
    matrices: Vec<Vec<f32>>,
}

impl std::fmt::Debug for Weights {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "weights for {}", self.architecture.task)
    }
}

impl Weights {
    /// Takes a matrix for each layer, row after row, as [`Architecture::matrices`] describes them.
    #[doc(hidden)]
    pub fn new(architecture: Architecture, matrices: Vec<Vec<f32>>) -> Result<Self> {
        let sizes = architecture.matrices()?.into_iter().map(|[rows, columns]| rows * columns);
        require!(sizes.eq(matrices.iter().map(Vec::len)), "its weights don't fit its layers");
        require!(matrices.iter().flatten().all(|weight| weight.abs() <= LARGEST_WEIGHT), "a weight is huge or NaN");
        if let Task::Reversal(range) = architecture.task {
            require!(range.a.is_finite() && range.b.is_normal() && range.b > 0.0, "its range of counts is impossible");
        }
        Ok(Self { architecture, matrices })
    }

    /// Its layers, and what it is for.
    #[doc(hidden)]
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Each layer's matrix.
    #[doc(hidden)]
    pub fn matrices(&self) -> &[Vec<f32>] {
        &self.matrices
    }

    /// Reads what `spikeglow-train` wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes));
        read.map_err(Error::reading(path))?;
        Self::from_bytes(&bytes).map_err(|cause| {
            bad_input!("can't use {path:?} as weights: {cause}; give a whole file that spikeglow-train wrote")
        })
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged =
            |cause| bad_input!("it is not a whole safetensors file of up to {} MiB ({cause})", LARGEST_FILE >> 20);
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let field = |key| header.metadata().as_ref().and_then(|fields| fields.get(key)).map_or("", String::as_str);
        require!(field("format") == FORMAT, "it is not a spikeglow network");
        require!(field("version") == VERSION, "it has format version {:?}, so upgrade spikeglow", field("version"));
        let architecture: Architecture = serde_json::from_str(field("architecture"))
            .map_err(|cause| bad_input!("its architecture is damaged ({cause})"))?;
        let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let matrix = |index| {
            let tensor = tensors.tensor(&name_of(index)).ok().filter(|tensor| tensor.dtype() == Dtype::F32);
            let tensor = tensor.ok_or_else(|| bad_input!("it has no float32 tensor {}", name_of(index)))?;
            Ok(tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
        };
        let matrices = (0..architecture.layers.len()).map(matrix).collect::<Result<_>>()?;
        let weights = Self::new(architecture, matrices)?;
        require!(field("crc32") == checksum(field("architecture"), &weights.stored()), "its checksum is wrong");
        Ok(weights)
    }

    fn stored(&self) -> Vec<Vec<u8>> {
        self.matrices.iter().map(|matrix| matrix.iter().flat_map(|weight| weight.to_le_bytes()).collect()).collect()
    }

    /// Writes safetensors, with the architecture and the format's version in the metadata.
    #[doc(hidden)]
    pub fn save(&self, path: &Path) -> Result<()> {
        let (architecture, stored) = (serde_json::json!(self.architecture).to_string(), self.stored());
        let fields = [("format", FORMAT), ("version", VERSION), ("architecture", &architecture)];
        let mut fields: HashMap<_, _> = fields.map(|(key, value)| (key.into(), value.into())).into();
        fields.insert("crc32".into(), checksum(&architecture, &stored));
        let tensors =
            self.architecture.matrices()?.into_iter().zip(&stored).enumerate().map(|(index, (shape, bytes))| {
                (name_of(index), TensorView::new(Dtype::F32, shape.into(), bytes).expect("the sizes are checked"))
            });
        Draft::save(path, &safetensors::serialize(tensors, Some(fields)).expect("the header is small"))
    }

    /// The user's weights for a task, or else the shipped ones. A reversal's range doesn't count.
    pub(crate) fn for_task(task: Task, given: &[Arc<Self>]) -> Result<Arc<Self>> {
        if let Some(own) = given.iter().find(|weights| weights.is_for(task)) {
            return Ok(own.clone());
        }
        let index = match task {
            Task::Net => 0,
            Task::Ssl { colour } => 2 - usize::from(colour),
            Task::Reversal(_) => 3,
        };
        Self::from_bytes(SHIPPED[index]).map(Arc::new)
    }

    fn is_for(&self, task: Task) -> bool {
        self.architecture.task == task
            || matches!((self.architecture.task, task), (Task::Reversal(_), Task::Reversal(_)))
    }

    /// Weights that nothing uses are a mistake, and the shipped ones must not silently stand in for them.
    pub(crate) fn check_used(given: &[Arc<Self>], tasks: &[Task]) -> Result<()> {
        for (index, weights) in given.iter().enumerate() {
            let task = weights.architecture.task;
            let is_used = tasks.iter().any(|&task| weights.is_for(task));
            require!(is_used, "the weights are for {task}, which is not in use; choose that, or give other weights");
            require!(!given[..index].iter().any(|other| other.is_for(task)), "two weights are for {task}; give one");
        }
        Ok(())
    }
}

fn name_of(layer: usize) -> String {
    format!("layers.{layer}")
}

fn checksum(architecture: &str, matrices: &[Vec<u8>]) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(architecture.as_bytes());
    matrices.iter().for_each(|bytes| crc.update(bytes));
    format!("{:08x}", crc.sum())
}
