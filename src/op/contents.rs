//! Following symbolic contents through an op, which is what resolves computed shapes.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Infer, Inferred, Op, Stop, run_kernel};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::tensor::Tensor;
use crate::types::{Contents, Datum, Fact, MAX_TRACKED_ELEMENTS, Type};

impl Infer<'_> {
    /// States the elements of a result whose dtype and shape are already set.
    pub fn set_elements(&mut self, result: usize, elements: Vec<Dim>) -> Inferred {
        let ty = self.result(result)?.ty.clone();
        if ty.element_count() != Some(elements.len()) || elements.len() > MAX_TRACKED_ELEMENTS {
            return Err(Stop::Unknown);
        }
        self.set(result, Fact::symbolic(ty, elements))
    }

    /// For an op whose first result has its first operand's elements, in order. Call it once the
    /// shape is set.
    pub fn keep_elements(&mut self) -> Inferred {
        match &self.fact(0)?.contents {
            Contents::Symbolic(elements) => self.set_elements(0, elements.to_vec()),
            Contents::Constant(_) | Contents::Unknown => Ok(()),
        }
    }

    /// For an op that only moves the elements of its `data` operands: moves their symbolic
    /// contents too, by running its kernel on their positions. Call it once the shapes are set.
    pub fn move_elements(&mut self, op: &dyn Op, data: Range<usize>) -> Inferred {
        self.expect_partly_known(data.clone())?;
        let mut pool: Vec<Dim> = Vec::new();
        let mut operands: SmallVec<[Option<Datum>; 4]> = SmallVec::new();
        for position in 0..self.operand_count() {
            operands.push(match self.fact(position) {
                Err(_) => None,
                Ok(fact) if data.contains(&position) => {
                    Some(label_elements(fact, &mut pool)?.into())
                }
                Ok(_) => Some(self.constant(position)?.clone().into()),
            });
        }
        let as_labels = |fact: &Fact| Some(Type::tensor(DataType::S64, fact.ty.sizes()?).into());
        let types: SmallVec<[Fact; 1]> =
            self.results.iter().map(as_labels).collect::<Option<_>>().ok_or(Stop::Unknown)?;
        let operands: SmallVec<[_; 4]> = operands.iter().map(Option::as_ref).collect();
        let moved = run_kernel(op, &operands, &types, None).map_err(|_| Stop::Unknown)?;
        for (result, labels) in moved.iter().enumerate() {
            let labels =
                labels.as_ref().and_then(Datum::as_tensor).ok_or(Stop::Unknown)?.to_ints()?;
            let element =
                |label: i64| pool.get((label - 1) as usize).cloned().unwrap_or(Dim::UNKNOWN);
            self.set_elements(result, labels.into_iter().map(element).collect())?;
        }
        Ok(())
    }

    /// For an element-wise op: `combine` gives an element of the first result from the matching
    /// element of each operand, after broadcasting. Call it once the shape is set.
    pub fn combine_elements(&mut self, combine: &dyn Fn(&[Dim]) -> Dim) -> Inferred {
        self.expect_partly_known(0..self.operand_count())?;
        let sizes = self.result(0)?.ty.sizes().ok_or(Stop::Unknown)?;
        let mut pool = Vec::new();
        let labels = |position| {
            Ok(label_elements(self.fact(position)?, &mut pool)?.broadcast_to(&sizes)?.to_ints()?)
        };
        let columns: Vec<Vec<i64>> = self.present().map(labels).collect::<Result<_, Stop>>()?;
        let row = |index: usize| -> SmallVec<[Dim; 3]> {
            columns.iter().map(|labels| pool[labels[index] as usize - 1].clone()).collect()
        };
        let elements = (0..columns[0].len()).map(|index| combine(&row(index))).collect();
        self.set_elements(0, elements)
    }

    /// Stops unless the results are small, and the `data` operands are neither all constants,
    /// which the kernel handles, nor all unknown.
    fn expect_partly_known(&self, data: Range<usize>) -> Inferred {
        let contents = || {
            data.clone().filter_map(|position| self.fact(position).ok()).map(|fact| &fact.contents)
        };
        let is_symbolic = contents().any(|contents| matches!(contents, Contents::Symbolic(_)));
        let is_mixed = || {
            self.dtype(data.start).is_ok_and(|dtype| !dtype.is_float())
                && contents().any(|contents| matches!(contents, Contents::Constant(_)))
                && contents().any(|contents| matches!(contents, Contents::Unknown))
        };
        let is_small = |fact: &Fact| {
            fact.ty.element_count().is_some_and(|count| count <= MAX_TRACKED_ELEMENTS)
        };
        if (is_symbolic || is_mixed()) && self.results.iter().all(is_small) {
            Ok(())
        } else {
            Err(Stop::Unknown)
        }
    }
}

/// Adds a tensor's elements to `pool`, and gives a tensor of their places there. Places count from
/// 1, so that a zero that a kernel fills in stands for no element.
fn label_elements(fact: &Fact, pool: &mut Vec<Dim>) -> Result<Tensor, Stop> {
    let (elements, sizes) = fact.elements().zip(fact.ty.sizes()).ok_or(Stop::Unknown)?;
    let first = pool.len() as i64 + 1;
    pool.extend_from_slice(&elements);
    Ok(Tensor::new(sizes, (first..=pool.len() as i64).collect::<Vec<_>>())?)
}
