//! Where in a graph a size can be had, and building a list of sizes from there.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::dim::{Atom, Dim, Term};
use crate::dtype::DataType;
use crate::ir::{Node, Value, ValueId};
use crate::ops::{Binary, Concat, Gather, ShapeOf};
use crate::rewrite::{Patch, is_available};
use crate::tensor::Tensor;
use crate::types::Contents;

/// Of the values that could serve, in bodies that cannot see one another, this many are kept.
const MAX_CANDIDATES: usize = 4;

type Candidates = SmallVec<[ValueId; 1]>;

/// A scalar or a vector of sizes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Sizes {
    pub is_scalar: bool,
    pub dims: SmallVec<[Dim; 4]>,
}

impl Sizes {
    /// What `value` holds, if it is an s64 scalar or vector whose elements follow from sizes.
    pub fn in_value(value: Value) -> Option<Self> {
        let Contents::Symbolic(dims) = &value.fact().contents else { return None };
        let is_plain = value.dtype()? == DataType::S64
            && value.rank()? <= 1
            && !dims.iter().any(Dim::is_unknown);
        is_plain.then(|| Self {
            is_scalar: value.rank() == Some(0),
            dims: dims.iter().cloned().collect(),
        })
    }

    fn vector(dims: &[Dim]) -> Self {
        Self { is_scalar: false, dims: dims.into() }
    }
}

#[derive(Default)]
pub(super) struct Sources {
    /// Values that hold these sizes.
    holders: FxHashMap<Sizes, Candidates>,
    /// Tensors that have this dim. The first is a graph's input whenever one has it.
    owners: FxHashMap<Dim, Candidates>,
}

/// Adds `value` unless a candidate already serves everywhere that it would.
fn offer(candidates: &mut Candidates, value: Value) {
    let module = value.graph().module();
    candidates.retain(|candidate| !module.value(*candidate).is_erased());
    let serves = |&other: &ValueId| {
        other == value.id()
            || value.node().is_none_or(|node| is_available(module.value(other), node))
    };
    if !candidates.iter().any(serves) {
        candidates.truncate(MAX_CANDIDATES - 1);
        candidates.insert(0, value.id());
    }
}

impl Sources {
    pub fn note(&mut self, value: Value) {
        for dim in value.shape().unwrap_or_default().iter().filter(|dim| dim.as_int().is_none()) {
            match self.owners.get_mut(dim) {
                Some(candidates) => offer(candidates, value),
                None => offer(self.owners.entry(dim.clone()).or_default(), value),
            }
        }
        if let Some(sizes) = Sizes::in_value(value) {
            offer(self.holders.entry(sizes).or_default(), value);
        }
    }
}

/// Emits the fewest nodes that it can for sizes that are needed at the node `at`.
pub(super) struct Builder<'a, 'm> {
    pub sources: &'a Sources,
    pub at: Node<'m>,
    pub patch: &'a mut Patch<'m>,
    /// What this patch has built so far.
    pub built: Vec<(Sizes, ValueId)>,
}

impl<'m> Builder<'_, 'm> {
    fn first_available(&self, candidates: Option<&Candidates>) -> Option<Value<'m>> {
        candidates?
            .iter()
            .map(|&id| self.at.module().value(id))
            .find(|&value| is_available(value, self.at))
    }

    /// The earliest tensor that has `dim`.
    pub fn owner(&self, dim: &Dim) -> Option<Value<'m>> {
        self.first_available(self.sources.owners.get(dim))
            .filter(|owner| owner.shape().is_some_and(|shape| shape.contains(dim)))
    }

    fn held(&self, sizes: &Sizes) -> Option<ValueId> {
        let built = self.built.iter().find(|(own, _)| own == sizes).map(|(_, value)| *value);
        built.or_else(|| self.first_available(self.sources.holders.get(sizes)).map(Value::id))
    }

    pub fn build(&mut self, sizes: &Sizes) -> Option<ValueId> {
        if let Some(numbers) = sizes.dims.iter().map(Dim::as_int).collect::<Option<Vec<_>>>() {
            return Some(self.patch.constant(if sizes.is_scalar {
                Tensor::scalar(numbers[0])
            } else {
                Tensor::vector(numbers)
            }));
        }
        if let Some(held) = self.held(sizes) {
            return Some(held);
        }
        let value = match (self.owner_of_all(&sizes.dims), &sizes.dims[..]) {
            (Some(owner), _) => self.read_from(owner, sizes)?,
            (None, [dim]) => self.compute(dim, sizes.is_scalar)?,
            (None, dims) => self.join(dims)?,
        };
        self.built.push((sizes.clone(), value));
        Some(value)
    }

    fn owner_of_all(&self, dims: &[Dim]) -> Option<Value<'m>> {
        dims.iter().filter_map(|dim| self.owner(dim)).find(|owner| {
            owner.shape().is_some_and(|shape| dims.iter().all(|dim| shape.contains(dim)))
        })
    }

    fn read_from(&mut self, owner: Value, sizes: &Sizes) -> Option<ValueId> {
        let (shape, dims) = (owner.shape()?, &sizes.dims[..]);
        let run = shape
            .windows(dims.len())
            .position(|window| window == dims)
            .filter(|_| !sizes.is_scalar);
        if let Some(start) = run {
            let end = Some((start + dims.len()) as i64).filter(|&end| end < shape.len() as i64);
            if let read @ Some(_) = self.patch.emit(ShapeOf { start: start as i64, end }, [owner]) {
                return read;
            }
        }
        let whole = Sizes::vector(shape);
        let whole_value = self
            .held(&whole)
            .or_else(|| self.patch.emit(ShapeOf { start: 0, end: None }, [owner]))?;
        self.built.push((whole, whole_value));
        let axes = dims
            .iter()
            .map(|dim| shape.iter().position(|own| own == dim).map(Dim::from))
            .collect::<Option<_>>()?;
        let axes = self.build(&Sizes { is_scalar: sizes.is_scalar, dims: axes })?;
        self.patch.emit(Gather { axis: 0 }, [whole_value, axes])
    }

    /// Concatenates the longest runs that can each be had at once.
    fn join(&mut self, dims: &[Dim]) -> Option<ValueId> {
        /// Longer runs are rare, and looking for them takes quadratic time.
        const MAX_RUN: usize = 8;
        let (mut parts, mut rest) = (Vec::new(), dims);
        while !rest.is_empty() {
            let numbers = rest.iter().take_while(|dim| dim.as_int().is_some()).count();
            let lengths = || (1..=rest.len().min(dims.len() - 1).min(MAX_RUN)).rev();
            let held =
                lengths().find(|&length| self.held(&Sizes::vector(&rest[..length])).is_some());
            let owned = || {
                lengths().find(|&length| {
                    rest[length - 1].as_int().is_none()
                        && self.owner_of_all(&rest[..length]).is_some()
                })
            };
            let (part, after) =
                rest.split_at(if numbers > 0 { numbers } else { held.or_else(owned).unwrap_or(1) });
            parts.push(self.build(&Sizes::vector(part))?);
            rest = after;
        }
        self.patch.emit(Concat { axis: 0 }, parts)
    }

    fn single(&mut self, dim: &Dim, is_scalar: bool) -> Option<ValueId> {
        self.build(&Sizes { is_scalar, dims: [dim.clone()].into_iter().collect() })
    }

    fn apply(&mut self, op: Binary, operands: &[Dim], is_scalar: bool) -> Option<ValueId> {
        let operands: Vec<ValueId> =
            operands.iter().map(|dim| self.single(dim, is_scalar)).collect::<Option<_>>()?;
        self.patch.emit(op, operands)
    }

    /// Takes the last operation off `dim`, and builds what is left of it.
    fn compute(&mut self, dim: &Dim, is_scalar: bool) -> Option<ValueId> {
        let is_natural = |dim: &Dim| Dim::ZERO.prove_le(dim).holds();
        let (op, operands) = match (dim.as_atom(), dim.terms()) {
            // Div truncates, so it is floor division only for what is not negative.
            (Some(Atom::FloorDiv(pair)), _) if pair.iter().all(is_natural) => {
                (Binary::Div, pair.to_vec())
            }
            (Some(Atom::TruncDiv(pair)), _) => (Binary::Div, pair.to_vec()),
            (Some(Atom::Modulo(pair)), _) => (Binary::Mod, pair.to_vec()),
            (Some(Atom::Min(dims)), _) => (Binary::Min, dims.to_vec()),
            (Some(Atom::Max(dims)), _) => (Binary::Max, dims.to_vec()),
            (Some(_), _) | (None, []) => return None,
            (None, [term]) if dim.constant_term() == 0 => (Binary::Mul, factor_pair(term, dim)?),
            (None, [term]) if term.coefficient() < 0 => {
                (Binary::Sub, vec![dim.constant_term().into(), -(dim - dim.constant_term())])
            }
            (None, _) if dim.constant_term() != 0 => {
                (Binary::Add, vec![dim - dim.constant_term(), dim.constant_term().into()])
            }
            (None, terms) => {
                let last = terms.iter().min_by_key(|term| term.coefficient().signum())?;
                let size = last.to_dim();
                if last.coefficient() < 0 {
                    (Binary::Sub, vec![dim - &size, -size])
                } else {
                    (Binary::Add, vec![dim - &size, size])
                }
            }
        };
        let is_simpler = |operand: &Dim| !operand.is_unknown() && operand != dim;
        (operands.iter().all(is_simpler) && self.patch.node_count() < MAX_NEW_NODES)
            .then_some(())?;
        self.apply(op, &operands, is_scalar)
    }
}

/// An expression that needs more nodes than this is left as the model computes it.
const MAX_NEW_NODES: usize = 16;

/// Two factors whose product is the one-term expression `dim`.
fn factor_pair(term: &Term, dim: &Dim) -> Option<Vec<Dim>> {
    let factor = if term.coefficient() == 1 {
        term.factors().iter().last().map(Atom::to_dim)?
    } else {
        term.coefficient().into()
    };
    Some([dim.exact_div(&factor)?, factor].into_iter().collect_vec())
}
