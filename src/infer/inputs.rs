//! Fixing the sizes of a model's inputs.

use std::fmt;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::declared::symbol_name;
use crate::dim::Dim;
use crate::ir::{DEFAULT_SHAPE, Module, Value};
use crate::types::{ShapeText, Type};

/// Sizes for the dims of a model's inputs.
///
/// ```
/// let sizes = railgraph::infer::Bindings::default().dim("batch", 1).shape("mask", [1, 128]);
/// # let _ = sizes;
/// ```
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    dims: Vec<(String, usize)>,
    shapes: Vec<(String, Vec<usize>)>,
    takes_defaults: bool,
}

/// A dim that [`Bindings::apply`] made a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedDim {
    /// The dim's name, or `input[axis]` if it had none.
    pub name: String,
    /// Its size now.
    pub size: usize,
}

impl fmt::Display for FixedDim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.size)
    }
}

/// Why sizes do not fit a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum BindError {
    #[error("no input has a dim called {name:?}; {}", listed("named dims", .known))]
    NoSuchDim { name: String, known: Vec<String> },
    #[error("the model has no tensor input called {name:?}; {}", listed("inputs", .known))]
    NoSuchInput { name: String, known: Vec<String> },
    #[error("the input {name:?} is {declared}, so it cannot have the shape {given:?}")]
    Misfit { name: String, declared: String, given: Vec<usize> },
    #[error("the dim {name:?} cannot be both {first} and {second}")]
    Conflict { name: String, first: usize, second: usize },
    #[error("{size} is too large for a dim")]
    TooLarge { size: usize },
}

fn default_shape(value: Value) -> Option<Vec<usize>> {
    let sizes: Vec<usize> = value.metadata().read(DEFAULT_SHAPE)?;
    (value.declared()?.rank() == Some(sizes.len())).then_some(sizes)
}

/// Once every input has its default shape, so has every value, those that no rule describes too.
fn declare_default_shapes(module: &mut Module) {
    let by_default = |value: Value| {
        let shape = default_shape(value)?.into_iter().map(Dim::from).collect();
        Some((value.id(), value.declared()?.with_shape(Some(shape))))
    };
    let has_default =
        |input: Value| by_default(input).is_none_or(|(_, ty)| input.declared() == Some(&ty));
    if module.main().inputs().all(has_default) {
        let values = module.roots().flat_map(|root| root.values());
        for (value, ty) in values.filter_map(by_default).collect_vec() {
            module.declare(value, Some(ty));
        }
    }
}

fn listed(what: &str, names: &[String]) -> String {
    match names {
        [] => format!("it has no {what}"),
        _ => format!("its {what} are {}", names.iter().map(|name| format!("{name:?}")).join(", ")),
    }
}

impl Bindings {
    /// Fixes every input dim called `name`.
    pub fn dim(mut self, name: impl Into<String>, size: usize) -> Self {
        self.dims.push((name.into(), size));
        self
    }

    /// Fixes an input's shape, axis by axis. A name that it fixes is fixed in other inputs too,
    /// unless they are given a shape of their own.
    pub fn shape(mut self, input: impl Into<String>, sizes: impl Into<Vec<usize>>) -> Self {
        self.shapes.push((input.into(), sizes.into()));
        self
    }

    /// Fixes every other dim to the size that the file gives it by default, as TFLite's files do.
    pub fn or_defaults(self) -> Self {
        Self { takes_defaults: true, ..self }
    }

    /// Whether nothing is fixed.
    pub fn is_empty(&self) -> bool {
        self.dims.is_empty() && self.shapes.is_empty()
    }

    /// Writes the sizes into the declared types of the module's inputs. On an error, none is changed.
    pub fn apply(&self, module: &mut Module) -> Result<Vec<FixedDim>, BindError> {
        let sizes = self
            .dims
            .iter()
            .map(|(_, size)| size)
            .chain(self.shapes.iter().flat_map(|(_, sizes)| sizes));
        if let Some(&size) = sizes.max().filter(|&&size| size >= 1 << 62) {
            return Err(BindError::TooLarge { size });
        }
        let by_name = self.sizes_by_name(module)?;
        let (mut fixed, mut types) = (Vec::new(), Vec::new());
        for input in module.main().inputs() {
            let Some(declared @ Type::Tensor(_)) = input.declared() else { continue };
            let given =
                self.shapes.iter().rfind(|(name, _)| name == input.name()).map(|(_, sizes)| sizes);
            let default = default_shape(input).filter(|_| self.takes_defaults);
            let given = given.or(default.as_ref());
            let ranked = match given {
                Some(sizes) if declared.rank().is_none() => {
                    declared.with_shape(Some(vec![Dim::UNKNOWN; sizes.len()].into()))
                }
                _ => declared.clone(),
            };
            let bound = ranked.map_dims(&mut |axis, dim| {
                let size =
                    given.map(|sizes| sizes[axis]).or_else(|| *by_name.get(symbol_name(dim)?)?);
                let Some(size) = size.filter(|_| dim.as_usize().is_none()) else {
                    return dim.clone();
                };
                let name = symbol_name(dim)
                    .map_or_else(|| format!("{}[{axis}]", input.name()), str::to_owned);
                fixed.push(FixedDim { name, size });
                size.into()
            });
            types.extend((bound != *declared).then_some((input.id(), bound)));
        }
        for (input, ty) in types {
            module.declare(input, Some(ty));
        }
        if self.takes_defaults && !fixed.is_empty() {
            declare_default_shapes(module);
        }
        Ok(fixed.into_iter().unique_by(|dim| (dim.name.clone(), dim.size)).collect())
    }

    /// The size of each name, or `None` for one that the given shapes disagree about.
    fn sizes_by_name<'a>(
        &'a self,
        module: &'a Module,
    ) -> Result<FxHashMap<&'a str, Option<usize>>, BindError> {
        let mut by_name: FxHashMap<&str, Option<usize>> = FxHashMap::default();
        let mut given: Vec<(&str, usize)> = Vec::new();
        for (name, sizes) in &self.shapes {
            let dims = declared_dims(fitting_input(module, name, sizes)?);
            given.extend(
                dims.iter().zip(sizes).filter_map(|(dim, &size)| Some((symbol_name(dim)?, size))),
            );
        }
        let known =
            || module.main().inputs().flat_map(declared_dims).filter_map(symbol_name).unique();
        for (name, size) in &self.dims {
            if !known().contains(&name.as_str()) {
                return Err(BindError::NoSuchDim {
                    name: name.clone(),
                    known: known().map(str::to_owned).collect(),
                });
            }
            if let Some(&(_, first)) =
                given.iter().find(|(other, first)| other == name && first != size)
            {
                return Err(BindError::Conflict { name: name.clone(), first, second: *size });
            }
            given.push((name, *size));
        }
        for (name, size) in given {
            by_name
                .entry(name)
                .and_modify(|agreed| *agreed = agreed.filter(|&first| first == size))
                .or_insert(Some(size));
        }
        Ok(by_name)
    }
}

fn declared_dims(input: Value<'_>) -> &[Dim] {
    input.declared().and_then(Type::shape).unwrap_or_default()
}

fn fitting_input<'m>(
    module: &'m Module,
    name: &str,
    sizes: &[usize],
) -> Result<Value<'m>, BindError> {
    let tensors = module
        .main()
        .inputs()
        .filter(|input| input.declared().is_some_and(|ty| ty.as_tensor().is_some()));
    let Some(input) = tensors.clone().find(|input| input.name() == name) else {
        return Err(BindError::NoSuchInput {
            name: name.into(),
            known: tensors.map(|input| input.name().into()).collect(),
        });
    };
    let fits = |(dim, &size): (&Dim, &usize)| dim.as_usize().is_none_or(|own| own == size);
    match input.declared().and_then(Type::shape) {
        Some(dims) if dims.len() != sizes.len() || !dims.iter().zip(sizes).all(fits) => {
            Err(BindError::Misfit {
                name: name.into(),
                declared: ShapeText(dims).to_string(),
                given: sizes.to_vec(),
            })
        }
        _ => Ok(input),
    }
}
