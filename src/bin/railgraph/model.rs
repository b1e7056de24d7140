//! The arguments of every command that reads a model.

use std::io;
use std::path::{Path, PathBuf};

use railgraph::diag::Report;
use railgraph::format;
use railgraph::infer::Bindings;
use railgraph::ir::Module;
use railgraph::verify::verify;

use crate::console::{counted, note, wants_colour};
use crate::failure::{Failure, Outcome};
use crate::progress;

#[derive(clap::Args)]
pub struct ModelArgs {
    /// The model: an .onnx, .tflite, .circle or .rail file
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    #[command(flatten)]
    pub sizes: SizeArgs,
}

#[derive(clap::Args)]
pub struct SizeArgs {
    /// Fix a named dim of the inputs, as in batch=1
    #[arg(long = "dim", value_name = "NAME=SIZE", value_parser = parse_dim)]
    dims: Vec<(String, usize)>,
    /// Fix an input's shape, as in image=1x3x224x224
    #[arg(long = "shape", value_name = "INPUT=SIZES", value_parser = parse_shape)]
    shapes: Vec<(String, Vec<usize>)>,
}

/// Splits at the last `=`, since a name from a model may hold one.
pub fn split_assignment(text: &str) -> Result<(String, &str), String> {
    let (name, value) = text.rsplit_once('=').ok_or("a `=` must follow the name")?;
    Ok((name.to_owned(), value))
}

fn parse_size(text: &str) -> Result<usize, String> {
    text.trim().parse().map_err(|_| format!("{text:?} is not a size"))
}

pub fn parse_dim(text: &str) -> Result<(String, usize), String> {
    let (name, size) = split_assignment(text)?;
    Ok((name, parse_size(size)?))
}

fn parse_shape(text: &str) -> Result<(String, Vec<usize>), String> {
    let (name, sizes) = split_assignment(text)?;
    Ok((name, sizes.split_terminator(['x', 'X', ',']).map(parse_size).collect::<Result<_, _>>()?))
}

impl SizeArgs {
    pub fn bindings(&self) -> Bindings {
        let dims =
            self.dims.iter().fold(Bindings::default(), |all, (name, size)| all.dim(name, *size));
        self.shapes.iter().fold(dims, |all, (name, sizes)| all.shape(name, sizes.clone()))
    }
}

impl ModelArgs {
    /// Reads the model as it is. It lasts as long as the process, which saves taking it apart.
    pub fn load_unbound(&self) -> Outcome<&'static mut Module> {
        open(&self.path)
    }

    /// Reads the model, and fixes the given sizes in it.
    pub fn load(&self) -> Outcome<&'static mut Module> {
        let module = self.load_unbound()?;
        self.sizes.bindings().apply(module).map_err(|error| Failure::file(&self.path, error))?;
        Ok(module)
    }

    /// Reads the model, and goes on only if it has no errors.
    pub fn load_valid(&self) -> Outcome<&'static mut Module> {
        let module = self.load()?;
        progress::stage("verifying");
        expect_valid(&self.path, &verify(module))?;
        Ok(module)
    }
}

pub fn open(path: &Path) -> Outcome<&'static mut Module> {
    progress::stage("reading");
    // SAFETY: this process replaces files only by renaming, and the manual tells users not to
    // rewrite a model in place while a command reads it.
    Ok(Box::leak(Box::new(unsafe { format::load_mapped(path) }?)))
}

/// Shows a report on standard error, and fails if it has errors.
pub fn expect_valid(path: &Path, report: &Report) -> Outcome {
    /// `check` is the place to read a longer list.
    const SHOWN_WARNINGS: usize = 3;
    let (file, coloured) = (path.display().to_string(), wants_colour(&io::stderr()));
    match (report.errors().count(), report.diagnostics.len()) {
        (0, 0) => {}
        (0, warnings) if warnings > SHOWN_WARNINGS => {
            note(format_args!("{file}: {warnings} warnings, which `railgraph check` lists\n"))
        }
        (0, _) => note(report.render(&file, coloured)),
        (errors, _) => {
            note(report.render(&file, coloured));
            return Err(Failure::model(
                path,
                format_args!("the model has {}", counted(errors, "error")),
            ));
        }
    }
    Ok(())
}
