//! Showing a graph to people and to other programs.

pub mod c_array;
pub mod c_header;
pub mod json;
pub mod op_table;
pub mod plan_csv;
pub mod plan_json;
