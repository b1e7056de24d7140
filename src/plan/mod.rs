//! Fitting activations into one arena.

pub mod pack;
