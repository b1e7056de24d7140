//! `railgraph completions`.

use clap_complete::Shell;

use crate::console::print;
use crate::failure::Outcome;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  railgraph completions bash > ~/.local/share/bash-completion/completions/railgraph"
)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut command: clap::Command) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "railgraph", &mut script);
        print(|output| output.write_all(&script))
    }
}
