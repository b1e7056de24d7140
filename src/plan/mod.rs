//! Fitting activations into one arena.
