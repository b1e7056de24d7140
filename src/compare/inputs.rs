//! Random inputs that a model can run on.

use fastrand::Rng;
use itertools::Itertools;

use super::CompareError;
use crate::dim::{Dim, Symbol};
use crate::dtype::{ByteString, DataType};
use crate::infer::{Bindings, assume_success, infer_and_report};
use crate::interp::Named;
use crate::ir::{Definition, Module, Node, Value};
use crate::ops::{Cast, Gather, GatherElements};
use crate::tensor::{Tensor, element_count};
use crate::types::{Sizes, Type};

/// Open sizes are multiples of one of these: the first with which the model has no errors.
const UNITS: [usize; 6] = [1, 8, 32, 64, 128, 256];
/// No random input has more elements than this.
const MAX_ELEMENTS: usize = 1 << 28;

pub(super) struct Source {
    /// The first model, with any sizes that the second fixes, and knowing which must be equal.
    module: Module,
    seed: u64,
}

impl Source {
    pub fn new(first: &Module, second: &Module, seed: u64) -> Result<Self, CompareError> {
        let mut module = first.clone();
        for (own, other) in first
            .main()
            .inputs()
            .zip(second.main().inputs())
            .filter(|(own, other)| own.name() == other.name())
        {
            let mut fact = own.fact().clone();
            fact.refine(other.fact());
            module.declare(own.id(), Some(fact.ty));
        }
        infer_and_report(&mut module);
        assume_success(&mut module);
        let source = Self { module, seed };
        let is_makeable = |input: &Value| {
            input.dtype().is_some() && input.rank().is_some()
                || matches!(input.ty(), Type::Optional(_))
        };
        if let Some(input) = source.required().find(|input| !is_makeable(input)) {
            return Err(CompareError::NoRandomInput {
                name: input.name().into(),
                ty: input.ty().to_string(),
            });
        }
        Ok(source)
    }

    /// An input with a default keeps it, since that may be a shape or an axis.
    fn required(&self) -> impl Iterator<Item = Value<'_>> {
        self.module.main().inputs().filter(|input| *input.definition() == Definition::Input(None))
    }

    /// Each open size, with whether it is first met as a batch.
    fn symbols(&self) -> Vec<(&Symbol, bool)> {
        let dims = self.required().filter_map(Value::shape).flat_map(|shape| {
            shape.iter().enumerate().map(move |(axis, dim)| (dim, axis == 0 && shape.len() > 1))
        });
        dims.flat_map(|(dim, is_batch)| {
            dim.symbols().into_iter().map(move |symbol| (symbol, is_batch))
        })
        .unique_by(|(symbol, _)| *symbol)
        .collect()
    }

    pub fn rounds(&self) -> usize {
        if self.symbols().is_empty() { 1 } else { 2 }
    }

    /// Sets of inputs to try in turn. Sizes differ from one another first, which shows up more
    /// mistakes, and are equal after that, which more models accept.
    pub fn candidates(&self, round: usize) -> impl Iterator<Item = Named> {
        let symbols = self.symbols();
        let choices = UNITS
            .into_iter()
            .cartesian_product([true, false])
            .take(if symbols.is_empty() { 1 } else { usize::MAX });
        choices.filter_map(move |(unit, are_distinct)| {
            let size_of = |symbol: &Symbol| {
                let position = symbols.iter().position(|(own, _)| *own == symbol)?;
                Some(Dim::from(if symbols[position].1 {
                    1 + round
                } else {
                    unit * (2 + round + if are_distinct { position % 3 } else { 0 })
                }))
            };
            let sized = |input| {
                Some((
                    input,
                    Value::shape(input)?
                        .iter()
                        .map(|dim| dim.substitute(&size_of).as_usize())
                        .collect::<Option<Sizes>>()?,
                ))
            };
            let shapes: Vec<(Value, Sizes)> = self
                .required()
                .filter(|input| input.ty().as_tensor().is_some())
                .map(sized)
                .collect::<Option<_>>()?;
            let mut rng = Rng::with_seed(self.seed.wrapping_add(round as u64));
            self.accepts(&shapes).then_some(())?;
            shapes
                .iter()
                .map(|(input, sizes)| {
                    Some((input.name().to_owned(), random_tensor(*input, sizes, &mut rng)?.into()))
                })
                .collect()
        })
    }

    fn accepts(&self, shapes: &[(Value, Sizes)]) -> bool {
        let mut bound = self.module.clone();
        let sizes = shapes.iter().fold(Bindings::default(), |all, (input, sizes)| {
            all.shape(input.name(), sizes.to_vec())
        });
        sizes.apply(&mut bound).is_ok() && !infer_and_report(&mut bound).has_errors()
    }
}

fn random_tensor(input: Value, sizes: &[usize], rng: &mut Rng) -> Option<Tensor> {
    let (dtype, count) =
        (input.dtype()?, element_count(sizes).ok().filter(|&count| count <= MAX_ELEMENTS)?);
    if dtype == DataType::STRING {
        return Tensor::new(
            sizes,
            (0..count).map(|_| ByteString::from(rng.u8(..).to_string())).collect::<Vec<_>>(),
        )
        .ok();
    }
    if dtype.is_float() || dtype.is_complex() {
        let numbers: Vec<f64> =
            (0..count).map(|_| (rng.f64() + rng.f64() + rng.f64()) * 2.0 - 3.0).collect();
        return Tensor::from_floats(dtype, sizes, &numbers).ok();
    }
    let whole = dtype.integer_range().unwrap_or(0..=1);
    let range = match index_limit(input, MAX_INDEX_DEPTH) {
        Some(size) => 0..=(size.max(1) as i128 - 1).min(*whole.end()),
        // Bytes and quantized numbers are data. Wider integers are masks, lengths or counts.
        None if dtype.bits() <= Some(8) || input.ty().quantization().is_some() => whole,
        None if count == 1 => 1..=1,
        None => 0..=1,
    };
    Tensor::from_ints(
        dtype,
        sizes,
        &(0..count).map(|_| rng.i128(range.clone()) as i64).collect::<Vec<_>>(),
    )
    .ok()
}

/// How many reshapes and casts may lie between an input and the node that indexes with it.
const MAX_INDEX_DEPTH: usize = 4;

/// The size of the shortest axis that `value` is used as an index into.
fn index_limit(value: Value, depth: usize) -> Option<usize> {
    let limit = |user: Node| {
        if depth > 0 && (user.reshaped_operand() == Some(value) || user.view::<Cast>().is_some()) {
            return index_limit(user.result(0)?, depth - 1);
        }
        let axis = user
            .view::<Gather>()
            .map(|gather| gather.axis)
            .or_else(|| Some(user.view::<GatherElements>()?.axis))?;
        let axis = user
            .typed()
            .operands()
            .axis(0, axis)
            .ok()
            .filter(|_| user.operand(1) == Some(value))?;
        Some(user.operand(0)?.shape()?[axis].as_usize().unwrap_or(1))
    };
    value.users().filter_map(limit).min()
}
