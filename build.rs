//! Links the command at a fixed address on Linux.
//!
//! A position-independent executable relocates its tables at every start, which takes a tenth of
//! the time that checking a small model does. The library is not affected.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
