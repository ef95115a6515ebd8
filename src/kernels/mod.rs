//! One file for each kernel: how its shader is dispatched, and the shader's Rust twin.
//!
//! A kernel's parameters, bindings and constants are declared in its shader, whose opening lines say what it does.

/// Includes what `build.rs` made of a shader.
macro_rules! shader {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}

/// What every kernel uses.
mod prelude {
    pub use fearless_simd::prelude::*;

    pub use super::grid::{Plane, mirror};
    pub(super) use super::rows::each_row;
    pub use super::vector::*;
    pub use super::{Display, Grid, Ring};
    pub(crate) use crate::engine::{Kernel, Lanes, Tolerance};
}

mod bilinear_fill;
mod grid;
mod plane_ring;
mod rolling;
mod rows;
mod sample;
mod store;
#[cfg(test)]
mod tests;
pub(crate) mod vector;

pub mod flow {
    pub mod densify;
    pub mod enlarge;
    pub mod linearise;
    pub mod relax;
    pub mod search;
    pub mod warp;
}

pub mod fusion {
    pub mod charge;
    pub mod expose;
    pub mod hue;
    pub mod measure;
    pub mod merge;
    pub mod refine;
    pub mod settle;
    pub mod steady;
    pub(super) mod tile;
    pub mod tween;
}

pub mod image {
    pub mod bayer;
    pub mod halve;
    pub mod tone;
    pub mod view;
}

pub mod net {
    pub mod describe;
    pub mod repack;
    pub mod sense;
    pub mod surprise;
}

pub mod nn {
    pub mod convolve;
    pub mod gather;
    pub mod scatter;
    pub mod unpack;
}

pub mod spike {
    pub mod accumulate;
    pub mod borrow;
    pub mod correct;
    mod count;
    pub mod direct;
    pub mod fire;
    pub mod follow;
    pub mod interval;
    pub mod mean;
    pub mod mend;
    pub mod neighbours;
    pub mod own_colour;
    pub mod pack;
    pub(super) mod scan;
}

pub mod thermal {
    pub mod admit;
    pub mod agree;
    pub mod align;
    pub mod bandpass;
    pub mod clean;
    pub mod detect;
    mod dots;
    pub mod fit;
    pub mod follow;
    pub mod predict;
    pub mod present;
    pub mod report;
    pub mod rewind;
    pub mod splat;
    mod window;
}

pub use grid::mirror;
pub use plane_ring::{Band, PlaneRing};
pub use vector::instruction_set;
pub(crate) use vector::{vectorised, with_set};

shader!("types");

/// Every shader.
pub static SHADERS: &[&crate::engine::Shader] = include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
