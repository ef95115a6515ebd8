//! A run's state between steps, as a safetensors file.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use spikeglow::io::Draft;

pub struct Checkpoint {
    /// Steps that are done.
    pub step: u32,
    /// Each layer's parameters, and then each one's momentum.
    pub tensors: Vec<Vec<f32>>,
}

impl Checkpoint {
    /// `run` describes all that decides the run's result.
    pub fn save(&self, path: &Path, run: &str) -> Result<()> {
        let views = self.tensors.iter().enumerate().map(|(index, values)| {
            Ok((index.to_string(), TensorView::new(Dtype::F32, vec![values.len()], bytemuck::cast_slice(values))?))
        });
        let fields = [("run".into(), run.into()), ("step".into(), self.step.to_string())].into();
        Ok(Draft::save(path, &safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(fields))?)?)
    }

    /// Replaces this state with the file's, which must be of the same run.
    pub fn resume(&mut self, path: &Path, run: &str) -> Result<()> {
        let bytes = std::fs::read(path).with_context(|| format!("can't read the checkpoint {path:?}"))?;
        let damaged = || format!("the checkpoint {path:?} is damaged; remove it to start again");
        let (_, header) = SafeTensors::read_metadata(&bytes).with_context(damaged)?;
        let fields = header.metadata().as_ref().with_context(damaged)?;
        ensure!(
            fields.get("run").is_some_and(|other| other == run),
            "the checkpoint {path:?} is of a run with other settings or data; repeat those, or remove it"
        );
        self.step = fields.get("step").and_then(|step| step.parse().ok()).with_context(damaged)?;
        let tensors = SafeTensors::deserialize(&bytes).with_context(damaged)?;
        for (index, values) in self.tensors.iter_mut().enumerate() {
            let stored = tensors.tensor(&index.to_string()).ok().filter(|view| view.data().len() == 4 * values.len());
            *values = bytemuck::pod_collect_to_vec(stored.with_context(damaged)?.data());
        }
        Ok(())
    }
}
