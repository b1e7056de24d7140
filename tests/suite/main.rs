//! Tests through the public API and the command.
