//! Ops that run bodies.

mod branch;
mod iteration;
mod repeat;
mod roots;
mod scan;
mod sequence_map;

pub use branch::If;
pub use repeat::Loop;
pub use roots::{Link, Linked};
pub use scan::{BatchedScan, Scan, ScanAxis};
pub use sequence_map::SequenceMap;

use crate::diag::Fault;
use crate::fault;

/// Checks that a body gives as many outputs as its node needs.
fn expect_outputs(given: usize, needed: usize) -> Result<(), Fault> {
    if given != needed {
        return Err(fault!(
            BodyInterface,
            "needs {needed} outputs from its body, but gets {given}"
        ));
    }
    Ok(())
}
