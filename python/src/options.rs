//! Keywords are parsed as the command line's options, so that both have one set of names, defaults and checks.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::OsString;
use std::sync::Arc;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, Args, Command};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use spikeglow::cli::{Board, Compute, GuidedArgs, Tracking, Tuning};
use spikeglow::io::OpenOptions;
use spikeglow::sim::{Shoot, ThermalScene};
use spikeglow::{Engine, Frames, Method, Settings};

use crate::errors::Result;
use crate::process;
use crate::reader::{Planes, calibration_of};

/// Such as `--method=tfi`.
pub type Words = Vec<OsString>;

/// A group of options, and the back end.
#[derive(Args)]
pub struct Computed<T: Args> {
    #[command(flatten)]
    pub options: T,
    #[command(flatten)]
    pub compute: Compute,
}

#[derive(Args)]
pub struct Recipe {
    /// How spikes become images
    #[arg(long, default_value_t)]
    method: Method,
    /// N, A:B or A:B:STEP, counted from 0, and without B itself [default: all]
    #[arg(long)]
    frames: Option<Frames>,
    /// Frames computed together, up to 32
    #[arg(long)]
    batch: Option<u32>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    guided: GuidedArgs,
}

impl Recipe {
    /// All but the colour pattern, which is the recording's.
    pub fn settings(py: Python, words: Words, calibration: Option<Planes>) -> Result<(&'static Engine, Settings)> {
        let Computed { options: Self { method, frames, batch, tuning, guided }, compute } = parse(words)?;
        let (frames, guided) = (frames.unwrap_or(Frames::ALL), guided.settings(&[method])?);
        let mut settings = Settings { frames, batch, guided, ..tuning.settings(&[method])? };
        if let Some(planes) = calibration {
            settings.calibration = Some(Arc::new(calibration_of(planes)?));
        }
        Ok((process::engine(py, compute.backend)?, settings))
    }
}

fn command<T: Args>() -> Command {
    T::augment_args(Command::new("spikeglow")).no_binary_name(true).disable_help_flag(true)
}

fn matches(command: Command, words: Words) -> Result<ArgMatches> {
    Ok(command.try_get_matches_from(words).map_err(|error| {
        let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
        let keyword =
            |kind| context(kind).trim_start_matches('-').split([' ', '=']).next().unwrap_or_default().replace('-', "_");
        let (name, value) = (keyword(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
        let fix = match error.kind() {
            ErrorKind::UnknownArgument => return PyTypeError::new_err(format!("unexpected keyword argument '{name}'")),
            ErrorKind::ArgumentConflict => {
                return PyValueError::new_err(format!(
                    "{name}= and {}= conflict; give one",
                    keyword(ContextKind::PriorArg)
                ));
            }
            ErrorKind::InvalidValue if !context(ContextKind::ValidValue).is_empty() => {
                format!("use one of {}", context(ContextKind::ValidValue))
            }
            kind => error.source().map_or(kind.to_string(), ToString::to_string),
        };
        PyValueError::new_err(format!("{name}={value:?} can't be used: {fix}"))
    })?)
}

pub fn parse<T: Args>(words: Words) -> Result<T> {
    process::forward_log();
    Ok(T::from_arg_matches(&matches(command::<T>(), words)?)?)
}

fn group(name: &str) -> PyResult<Command> {
    Ok(match name {
        "open" => command::<OpenOptions>(),
        "reconstruct" => command::<Computed<Recipe>>(),
        "simulate" => command::<Computed<Shoot>>(),
        "simulate_thermal" => command::<ThermalScene>(),
        "track" => command::<Computed<Tracking>>(),
        "calibrate_camera" => command::<Board>(),
        _ => return Err(PyValueError::new_err(format!("there are no options for {name}"))),
    })
}

/// An option's name, its help, its number of values, and its choices.
type Description = (String, String, usize, Vec<String>);

/// Each option of a group.
#[pyfunction]
pub fn describe(name: &str) -> PyResult<Vec<Description>> {
    let mut command = group(name)?;
    command.build();
    let described = command.get_arguments().map(|option| {
        let default = option.get_default_values().iter().filter(|_| option.get_action().takes_values());
        let default: String = default.map(|value| format!(" [default: {}]", value.display())).collect();
        let help = option.get_help().map(ToString::to_string).unwrap_or_default() + &default;
        let choices = option.get_possible_values().iter().map(|value| value.get_name().into()).collect();
        (option.get_id().to_string(), help, option.get_num_args().map_or(1, |count| count.max_values()), choices)
    });
    Ok(described.collect())
}

/// The values that these words and the defaults give a group's options.
#[pyfunction]
pub fn resolve(name: &str, words: Words) -> Result<BTreeMap<String, Words>> {
    let command = group(name)?;
    let matches = matches(command.clone(), words)?;
    let values = |name: &str| Some((name.into(), matches.get_raw(name)?.map(Into::into).collect()));
    Ok(command.get_arguments().filter_map(|option| values(option.get_id().as_str())).collect())
}
