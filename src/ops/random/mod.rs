//! Ops that draw random numbers.

mod draw;
mod dropout;

pub use draw::{Distribution, Multinomial, Random};
pub use dropout::Dropout;

use fastrand::Rng;

use crate::op::{Run, RunError};

/// A generator that starts from the node's own seed, or else from the interpreter's next.
fn generator(cx: &mut Run, seed: Option<u64>) -> Result<Rng, RunError> {
    let next = cx.machine()?.next_seed();
    Ok(Rng::with_seed(seed.unwrap_or(next)))
}
