//! Shape arithmetic: making computed shapes constant where that is right, and small where not.

mod constant_settings;
mod rebuild;
mod sources;

pub(super) use constant_settings::constant_shapes;
pub(super) use rebuild::RebuildShapes;
