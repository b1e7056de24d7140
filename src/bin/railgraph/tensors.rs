//! The files that hold a run's inputs and outputs.

use std::fs;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use railgraph::format::{Staging, numpy, onnx};
use railgraph::interp::Named;
use railgraph::ir::{Definition, Module, Value};
use railgraph::tensor::Tensor;

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct InputArgs {
    /// All inputs: an .npz file keyed by name, or a folder of input_N.pb
    #[arg(long = "inputs", value_name = "PATH")]
    all: Option<PathBuf>,
    /// One input, from an .npy file
    #[arg(long = "input", value_name = "NAME=FILE", value_parser = parse_input)]
    single: Vec<(String, PathBuf)>,
}

fn parse_input(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, path) = text.split_once('=').ok_or("a `=` must follow the name")?;
    Ok((name.to_owned(), path.into()))
}

impl InputArgs {
    fn folder(&self) -> Option<&Path> {
        self.all.as_deref().filter(|path| path.is_dir())
    }

    pub fn read(&self, module: &Module) -> Outcome<Named> {
        let mut inputs = match (self.folder(), &self.all) {
            (Some(folder), _) => read_folder(folder, module)?,
            (None, Some(archive)) => numpy::load_npz(archive).map_err(Failure::usage)?,
            (None, None) => Vec::new(),
        };
        for (name, path) in &self.single {
            inputs.push((name.clone(), numpy::load_npy(path).map_err(Failure::usage)?));
        }
        Ok(inputs.into_iter().map(|(name, tensor)| (name, tensor.into())).collect())
    }

    /// Stages outputs at `path`, in the form that the inputs came in.
    pub fn stage_outputs(&self, outputs: &Named, path: &Path) -> Outcome<Staging> {
        let mut tensors = Vec::new();
        for (name, datum) in outputs {
            let not_a_tensor = || {
                Failure::model(
                    path,
                    format_args!("the output {name:?} is not a tensor, so it cannot be stored"),
                )
            };
            tensors.push((name.as_str(), datum.as_tensor().ok_or_else(not_a_tensor)?));
        }
        let mut staging = Staging::new();
        if self.folder().is_none()
            || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npz"))
        {
            let mut archive = Cursor::new(Vec::new());
            numpy::write_npz(&mut archive, tensors).map_err(|error| Failure::file(path, error))?;
            staging.add_file(path, |file| file.write_all(archive.get_ref()))?;
            return Ok(staging);
        }
        fs::create_dir_all(path).map_err(|error| Failure::file(path, error))?;
        for (position, (name, tensor)) in tensors.into_iter().enumerate() {
            let encoded = || onnx::tensor_to_bytes(name, tensor).map_err(io::Error::other);
            staging.add_file(path.join(format!("output_{position}.pb")), |file| {
                file.write_all(&encoded()?)
            })?;
        }
        Ok(staging)
    }
}

/// `input_N.pb` is the Nth input. With fewer files than inputs, those with a default are skipped.
fn read_folder(folder: &Path, module: &Module) -> Outcome<Vec<(String, Tensor)>> {
    let paths: Vec<_> = (0..)
        .map(|position| folder.join(format!("input_{position}.pb")))
        .take_while(|path| path.exists())
        .collect();
    let inputs = module.main().inputs();
    if paths.len() > inputs.len() {
        return Err(Failure::model(
            folder,
            format_args!(
                "there are {} input files, but the model has {} inputs",
                paths.len(),
                inputs.len()
            ),
        ));
    }
    let has_all = paths.len() == inputs.len();
    let read = |(input, path): (Value, &PathBuf)| {
        let bytes = fs::read(path).map_err(|error| Failure::file(path, error))?;
        Ok((
            input.name().to_owned(),
            onnx::read_tensor(bytes.into()).map_err(|error| Failure::file(path, error))?,
        ))
    };
    inputs
        .filter(|input| has_all || *input.definition() == Definition::Input(None))
        .zip(&paths)
        .map(read)
        .collect()
}
