//! The learned methods' networks. Load what `spikeglow-train` writes with [`Weights::load`].

mod architecture;
mod network;
mod task;
mod weights;

pub(crate) use network::{Network, Outlet, Tile};
pub use weights::Weights;
// For the trainer.
#[doc(hidden)]
pub use {
    crate::kernels::mirror,
    crate::pipelines::net_inputs::{NetInputs, net_inputs},
    architecture::{Architecture, Layer, Plan, Shape},
    network::apply,
    task::{CountRange, Task},
};
