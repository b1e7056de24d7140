//! Showing a graph to people and to other programs.

pub mod json;
