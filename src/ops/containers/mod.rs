//! Ops on sequences and optionals.

mod optional;
mod sequence;

pub use optional::{OptionalGetElement, OptionalHasElement, OptionalOf};
pub use sequence::{
    ConcatFromSequence, SequenceAt, SequenceConstruct, SequenceEmpty, SequenceErase,
    SequenceInsert, SequenceLength, SplitToSequence,
};
