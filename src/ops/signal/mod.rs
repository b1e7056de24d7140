//! Spectra, and the tables that go with them.

mod fourier;
mod tables;

pub use fourier::{Dft, Stft};
pub use tables::{CosineWindow, MelWeights};
