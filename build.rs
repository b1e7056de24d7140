//! Links the optimized command statically on Linux. The library is not affected.
//!
//! Loading and relocating shared libraries is a large part of checking a small model. The flag for
//! this is `crt-static`, but a package cannot set that for itself.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// What rustc asks the linker for, and the archives that hold the same.
const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const STATIC: [&str; 8] = ["c", "dl", "gcc", "gcc_eh", "m", "pthread", "rt", "util"];
/// Lets the kernel map the code in pieces of 2 MiB.
const HUGE_PAGES: &str = "-Wl,-z,max-page-size=0x200000";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| env::var(name).unwrap_or_default();
    let is_wanted = setting("PROFILE") == "release"
        && setting("TARGET").ends_with("-linux-gnu")
        && setting("TARGET") == setting("HOST")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    let archives = || STATIC.into_iter().map(archive).collect::<Option<Vec<_>>>();
    if let Some(archives) = is_wanted.then(archives).flatten() {
        // The linker looks here first, and finds scripts in place of the shared libraries.
        let (folder, script) = (setting("OUT_DIR"), format!("GROUP({})", archives.join(" ")));
        for name in SHARED {
            fs::write(format!("{folder}/lib{name}.so"), &script)?;
        }
        for argument in [&format!("-L{folder}"), "-static", "-no-pie", HUGE_PAGES] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

/// The quoted path of a static library. Some distributions do not install them.
fn archive(name: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name=lib{name}.a")).output().ok()?;
    let path = String::from_utf8(answer.stdout).ok()?;
    Path::new(path.trim()).is_absolute().then(|| format!("{:?}", path.trim()))
}
