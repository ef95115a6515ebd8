//! The simulators.

use std::path::PathBuf;

use pyo3::prelude::*;
use spikeglow::sim::{Footage, Shoot, SpikeSensor, ThermalScene};
use spikeglow::{Cfa, FrameLayout};

use crate::arrays::{Array, images_shape, reserve, shaped};
use crate::errors::{Result, carried};
use crate::options::{Computed, Words, parse};
use crate::pictures::Picture;
use crate::process::{engine, on_pool};
use crate::thermal::{Row, matrix_of, row_of};

#[derive(FromPyObject)]
pub enum Scene<'py> {
    Path(PathBuf),
    Photo(Picture<'py>),
    /// A function that gives each picture, and their number.
    Pictures(Py<PyAny>, u64),
}

/// The spikes, the true images, and the frames that those show.
#[pyfunction]
pub fn simulate<'py>(
    py: Python<'py>,
    scene: Scene,
    words: Words,
) -> Result<(Array<'py, u8>, Array<'py, f32>, Vec<u64>)> {
    let Computed::<Shoot> { options, compute } = parse(words)?;
    let engine = engine(py, compute.backend)?;
    let footage: Box<dyn FnOnce() -> spikeglow::Result<Footage> + Send> = match scene {
        Scene::Path(path) => Box::new(move || Footage::open(&path)),
        Scene::Photo(photo) => {
            let photo = photo.load(py)?;
            Box::new(|| Ok(Footage::Photo(photo)))
        }
        Scene::Pictures(picture_at, count) => {
            let load = move |index| {
                Python::attach(|py| Ok(picture_at.bind(py).call1((index,))?.extract::<Picture>()?.load(py)?))
                    .map_err(carried)
            };
            Box::new(move || Ok(Footage::Pictures(Box::new((0..count).map(load)), count)))
        }
    };
    let (mut spikes, mut truths, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    let SpikeSensor { size, cfa, .. } = on_pool(py, |stop| {
        let film = options.film(engine, footage()?)?;
        let (sensor, pixels) = (film.sensor, film.sensor.size.pixels());
        reserve(&mut spikes, pixels.saturating_mul(film.length.unwrap_or(0) as usize))?;
        film.record(|frame, bits, truth| {
            let start = spikes.len();
            reserve(&mut spikes, pixels)?;
            spikes.resize(start + pixels, 0);
            FrameLayout::plain(sensor.size).unpack(bits, &mut spikes[start..]);
            if let Some(truth) = truth {
                reserve(&mut truths, truth.len())?;
                truths.extend(truth);
                frames.push(frame);
            }
            stop.check()
        })?;
        Ok(sensor)
    })?;
    let shape = images_shape(spikes.len() / size.pixels(), size, Cfa::None);
    Ok((shaped(py, spikes, &shape)?, shaped(py, truths, &images_shape(frames.len(), size, cfa))?, frames))
}

type Thermal<'py> = (Array<'py, u16>, Array<'py, f64>, Array<'py, f64>, Array<'py, f64>, [[f64; 3]; 3]);

/// The frames, the log, the true tracks, the true poses, and the camera's matrix.
#[pyfunction]
pub fn simulate_thermal(py: Python, words: Words) -> Result<Thermal> {
    let scene: ThermalScene = parse(words)?;
    let (mut counts, mut tracks, mut poses) = (Vec::new(), Vec::<Row>::new(), Vec::new());
    on_pool(py, |stop| {
        let film = scene.film()?;
        reserve(&mut counts, scene.size.pixels().saturating_mul(scene.frames as usize))?;
        for frame in film {
            counts.extend(frame.counts);
            tracks.extend(frame.sightings.iter().map(row_of));
            poses.extend(frame.pose.position.into_iter().chain(frame.pose.rotation));
            stop.check()?;
        }
        Ok(())
    })?;
    let log = scene.aims().flat_map(|aim| [aim.time, aim.place[0].into(), aim.place[1].into()]).collect();
    let (frames, sightings) = (scene.frames as usize, tracks.len());
    Ok((
        shaped(py, counts, &images_shape(frames, scene.size, Cfa::None))?,
        shaped(py, log, &[scene.dots() as usize, 3])?,
        shaped(py, tracks.into_flattened(), &[sightings, 5])?,
        shaped(py, poses, &[frames, 7])?,
        matrix_of(&scene.camera()),
    ))
}
