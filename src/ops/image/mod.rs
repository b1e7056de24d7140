//! Ops at the two ends of a vision model.

mod decoder;
mod suppression;

pub use decoder::ImageDecoder;
pub use suppression::NonMaxSuppression;
