//! Reading and writing files.

pub mod csv;
