//! Reading and writing files.

pub mod csv;
pub mod numpy;
