//! Attention, and the position embeddings that go with it.

mod grouped;
mod heads;
mod linear;
mod multi_head;
mod rotary;
mod scores;
mod standard;

pub use grouped::GroupQueryAttention;
pub use linear::LinearAttention;
pub use multi_head::MultiHeadAttention;
pub use rotary::{RotaryEmbedding, RotaryOperands};
pub use scores::ScoreStage;
pub use standard::Attention;
