//! Recognising what a standard op does in one node, where the model's opset has that op.

mod activations;
mod attention;
mod epilogue;
mod heads;
mod normalization;
mod rotary;

pub(super) use activations::activations;
pub(super) use attention::attention;
pub(super) use epilogue::epilogues;
pub(super) use normalization::normalization;
pub(super) use rotary::rotary;
