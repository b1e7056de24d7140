//! Attention, and the position embeddings that go with it.

mod heads;
mod rotary;
mod scores;
mod standard;

pub use rotary::{RotaryEmbedding, RotaryOperands};
pub use scores::ScoreStage;
pub use standard::Attention;
