//! Attention, and the position embeddings that go with it.

mod heads;
mod linear;
mod rotary;
mod scores;
mod standard;

pub use linear::LinearAttention;
pub use rotary::{RotaryEmbedding, RotaryOperands};
pub use scores::ScoreStage;
pub use standard::Attention;
