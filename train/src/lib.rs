//! Trains spikeglow's networks with Burn. The `spikeglow-train` command is the way to use it.

mod checkpoint;
pub mod design;
pub mod examples;
pub mod model;
mod scenes;
pub mod tasks;
pub mod training;
