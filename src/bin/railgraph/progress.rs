//! A line on a terminal that says what a long run is doing.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A run that ends sooner shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Empty unless standard error is a terminal.
static LINE: OnceLock<ProgressBar> = OnceLock::new();

pub fn start() {
    if !io::stderr().is_terminal() {
        return;
    }
    let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}");
    let line = LINE
        .get_or_init(|| ProgressBar::hidden().with_style(style.expect("the template is fixed")));
    thread::spawn(|| {
        thread::sleep(DELAY);
        line.set_draw_target(ProgressDrawTarget::stderr());
        line.enable_steady_tick(TICK);
    });
}

pub fn is_on() -> bool {
    LINE.get().is_some()
}

/// Names what the run does from now on.
pub fn stage(name: &'static str) {
    LINE.get().inspect(|line| line.set_message(name));
}

/// Takes the line away while `write` uses the terminal.
pub fn suspend<T>(write: impl FnOnce() -> T) -> T {
    match LINE.get() {
        Some(line) => line.suspend(write),
        None => write(),
    }
}

/// Takes the line away for good.
pub fn finish() {
    LINE.get().inspect(|line| line.finish_and_clear());
}
