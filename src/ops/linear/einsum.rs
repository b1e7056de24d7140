//! Sums of products in Einstein's notation.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::MatMul;
use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Operands, Ran, Run, RunError, Stop, Typed};
use crate::ops::broadcast::broadcast_dim;
use crate::ops::support::{give, shape_or_unknown};
use crate::tensor::{Tensor, element_count};

/// The name of an axis in an equation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Label {
    /// One of the axes that `...` stands for, counted from the last.
    Dots(usize),
    Letter(char),
}

/// The letters of one operand, or of the result.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Term {
    letters: Vec<char>,
    /// How many letters stand before the `...`, if there is one.
    dots_at: Option<usize>,
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let letters: Vec<char> = text.replacen("...", "", 1).chars().collect();
        let is_valid = letters.iter().all(char::is_ascii_alphabetic);
        is_valid.then(|| Self { letters, dots_at: text.find("...") })
    }

    fn labels(&self, dots: usize) -> Vec<Label> {
        let mut labels: Vec<Label> = self.letters.iter().copied().map(Label::Letter).collect();
        if let Some(at) = self.dots_at {
            labels.splice(at..at, (0..dots).rev().map(Label::Dots));
        }
        labels
    }
}

/// Multiplies its operands and sums over axes, as an equation such as `ij,jk->ik` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Einsum {
    operands: Vec<Term>,
    result: Term,
}

/// An equation, held against the operands' shapes.
struct Binding {
    operands: Vec<Vec<Label>>,
    result: Vec<Label>,
    dims: BTreeMap<Label, Dim>,
}

impl Einsum {
    /// Reads an equation. Without `->`, the result has the letters that occur once, in order.
    pub fn parse(equation: &str) -> Result<Self, Fault> {
        let malformed = || fault!(AttributeValue, "cannot read the equation {equation:?}");
        let text = equation.replace(' ', "");
        let (left, right) = text.split_once("->").map_or((&*text, None), |(a, b)| (a, Some(b)));
        let operands: Vec<Term> =
            left.split(',').map(Term::parse).collect::<Option<_>>().ok_or_else(malformed)?;
        let counts = operands.iter().flat_map(|term| term.letters.iter().copied()).counts();
        let single = || counts.iter().filter(|&(_, &count)| count == 1).map(|(&letter, _)| letter);
        let result = match right {
            Some(right) => Term::parse(right).ok_or_else(malformed)?,
            None => Term { letters: single().sorted().collect(), dots_at: Some(0) },
        };
        let letters = || result.letters.iter();
        if !letters().all_unique() || !letters().all(|letter| counts.contains_key(letter)) {
            return Err(malformed());
        }
        Ok(Self { operands, result })
    }

    fn bind(&self, cx: &Operands) -> Result<Binding, Stop> {
        let (terms, count) = (self.operands.len(), cx.operand_count());
        if terms != count {
            return Err(fault!(
                OperandCount,
                "has an equation for {terms} operands, but gets {count}"
            )
            .into());
        }
        let (mut operands, mut dims, mut most_dots) = (Vec::new(), BTreeMap::new(), 0);
        for (position, term) in self.operands.iter().enumerate() {
            let letters = term.letters.len();
            let shape = match term.dots_at {
                Some(_) => cx.shape_of_at_least(position, letters)?.to_vec(),
                None => shape_or_unknown(cx, position, letters)?,
            };
            most_dots = most_dots.max(shape.len() - letters);
            let labels = term.labels(shape.len() - letters);
            for (axis, (&label, dim)) in labels.iter().zip(&shape).enumerate() {
                let so_far = dims.entry(label).or_insert(Dim::ONE);
                *so_far = broadcast_dim(so_far, dim).ok_or_else(|| {
                    fault!(DimMismatch, "has one name for axes of sizes {so_far} and {dim}")
                        .dim(position, axis)
                })?;
            }
            operands.push(labels);
        }
        Ok(Binding { operands, result: self.result.labels(most_dots), dims })
    }
}

/// A tensor with a label on each axis.
struct Labeled(Tensor, Vec<Label>);

impl Binding {
    fn sizes(&self, labels: &[Label]) -> Result<Vec<usize>, RunError> {
        labels.iter().map(|label| self.dims[label].as_usize().ok_or(RunError::Incomplete)).collect()
    }

    /// The elements with their axes in the order of `labels`. A repeated label takes the diagonal,
    /// and a missing one repeats them.
    fn arranged(
        &self,
        Labeled(tensor, own): &Labeled,
        labels: &[Label],
    ) -> Result<Tensor, RunError> {
        let own_strides = tensor.strides();
        let stride = |label: &Label| -> isize {
            let axes = own.iter().positions(|own| own == label);
            axes.filter(|&axis| tensor.shape()[axis] != 1).map(|axis| own_strides[axis]).sum()
        };
        Ok(tensor.strided(self.sizes(labels)?, 0, &labels.iter().map(stride).collect_vec())?)
    }

    /// Multiplies two tensors, and sums over all labels that neither the result nor the operands
    /// from `next` on have.
    fn contract(&self, left: &Labeled, right: &Labeled, next: usize) -> Result<Labeled, RunError> {
        let [mut stack, mut rows, mut columns, mut summed] = [const { Vec::new() }; 4];
        for label in left.1.iter().chain(&right.1).unique() {
            let is_kept =
                self.operands.iter().skip(next).flatten().chain(&self.result).contains(label);
            match (is_kept, left.1.contains(label), right.1.contains(label)) {
                (false, ..) => summed.push(*label),
                (true, true, true) => stack.push(*label),
                (true, true, false) => rows.push(*label),
                (true, false, _) => columns.push(*label),
            }
        }
        let count = |labels: &[Label]| Ok::<_, RunError>(element_count(&self.sizes(labels)?)?);
        let matrices = |tensor, [rows, columns]: [&[Label]; 2]| {
            let arranged = self.arranged(tensor, &[&stack, rows, columns].concat())?;
            Ok::<_, RunError>(arranged.reshaped([count(&stack)?, count(rows)?, count(columns)?])?)
        };
        let (left, right) =
            (matrices(left, [&rows, &summed])?, matrices(right, [&summed, &columns])?);
        let product =
            MatMul::product(&left, &right, &[count(&stack)?, count(&rows)?, count(&columns)?])?;
        let labels = [stack, rows, columns].concat();
        Ok(Labeled(product.reshaped(self.sizes(&labels)?)?, labels))
    }
}

impl Op for Einsum {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let Binding { result, dims, .. } = self.bind(cx)?;
        cx.set_shape(0, result.iter().map(|label| dims[label].clone()).collect_vec())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let binding = cx.with_operands(|operands| self.bind(&operands))?;
        let operand = |position: usize| {
            Ok::<_, RunError>(Labeled(
                cx.tensor(position)?.clone(),
                binding.operands[position].clone(),
            ))
        };
        let mut product = operand(0)?;
        if cx.operand_count() == 1 {
            product = binding.contract(&product, &Labeled(Tensor::scalar(1_i64), Vec::new()), 1)?;
        }
        for position in 1..cx.operand_count() {
            product = binding.contract(&product, &operand(position)?, position + 1)?;
        }
        give(cx, 0, &binding.arranged(&product, &binding.result)?)
    }

    /// More than two operands can give a small result through enormous products.
    fn may_fold(&self) -> bool {
        self.operands.len() <= 2
    }

    /// With more than two operands, the count depends on the order that a runtime chooses.
    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        match self.operands.len() {
            1 => Some(Dim::ZERO),
            2 => Some(self.bind(&node.operands()).ok()?.dims.values().product()),
            _ => None,
        }
    }
}
