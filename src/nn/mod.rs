//! The learned methods' networks: their architecture, their weights, and what they train on.
//!
//! Training itself is in the `spikeglow-train` crate. Load what it writes with [`Weights::load`].

mod architecture;
mod network;
mod task;
mod weights;

pub use architecture::{Architecture, Layer, Plan, Shape};
pub use network::apply;
pub(crate) use network::{Network, Outlet, Tile};
pub use task::{CountRange, Task};
pub use weights::Weights;

pub use crate::kernels::mirror;
pub use crate::pipelines::net::{NetInputs, net_inputs};
