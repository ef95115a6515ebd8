//! Turns the bit streams of spike cameras into images, and tracks laser-painted dots in thermal video, with WGSL compute
//! shaders or vectorised CPU kernels.
//!
//! For thermal video, start at [`thermal::Tracker`]. For spikes, open an [`Engine`], and push stored frames into a
//! [`Reconstructor`]:
//!
//! ```
//! use spikeglow::{Backend, Engine, FrameLayout, Images, Method, Reconstructor, Settings, Size};
//!
//! let engine = Engine::new(Backend::Cpu)?;
//! let layout = FrameLayout::plain(Size::new(16, 4)?);
//! let settings = Settings { method: Method::Tfi, ..Settings::default() };
//! let mut reconstructor = Reconstructor::new(&engine, layout, &settings)?;
//!
//! let mut rates: Vec<f32> = Vec::new();
//! let mut keep = |images: Images| {
//!     images.rates()?.for_each(|(_frame, image)| rates.extend_from_slice(&image));
//!     Ok::<_, spikeglow::Error>(())
//! };
//! for frame in 0..100 {
//!     // Every pixel fires in every fourth frame.
//!     reconstructor.push(&[if frame % 4 == 0 { 0xff } else { 0 }; 8], &mut keep)?;
//! }
//! reconstructor.finish(&mut keep)?;
//! assert_eq!(rates, [0.25; 100 * 16 * 4]);
//! # Ok::<_, spikeglow::Error>(())
//! ```

#![warn(missing_docs)]

#[doc(hidden)]
pub mod bench;
mod bits;
mod calibration;
#[doc(hidden)]
pub mod cli;
mod engine;
mod error;
mod frames;
mod images;
pub mod io;
mod kernels;
pub mod metrics;
pub mod nn;
mod pipelines;
mod sensor;
pub mod sim;
mod statistics;
pub mod thermal;

pub use calibration::Calibration;
pub use engine::{Adapter, Backend, Engine, adapters, wgpu};
#[doc(hidden)]
pub use engine::{Costs, Disagreement, KernelCost};
pub use error::{Error, Result};
pub use frames::Frames;
pub use images::{Encoding, ImageLayout, Images, Tone};
#[doc(hidden)]
pub use kernels::SHADERS;
pub use pipelines::{
    FlowField, FlowPlanes, FlowSource, Guided, Method, Reconstructor, Settings, Side, flow_between, levels::Levels,
};
pub use sensor::{Cfa, FrameLayout, Orientation, Size};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
