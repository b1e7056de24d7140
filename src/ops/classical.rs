//! The steps of classical machine-learning pipelines.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Stop};
use crate::ops::support::expect_shape;
use crate::types::Type;

/// A step of a classical pipeline, as far as its types go. It has no kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PipelineStep {
    pub form: StepForm,
    /// The dtype of the first result, or of its keys. Without it, that is the input's.
    pub dtype: Option<DataType>,
}

/// How a step's results are shaped. A width is `None` if the attributes do not settle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepForm {
    /// Like the input.
    Elementwise,
    /// The input with a new last axis of this size.
    OneHot(usize),
    /// The input with as many features as the second operand has indices.
    Selection,
    /// A row of this width for each sample.
    Rows(Option<usize>),
    /// A label for each sample, and a row of scores of this width.
    Labels(Option<usize>),
    /// One row of this width, made from a map.
    RowOfMap(Option<usize>),
    /// A map with this many keys for each sample.
    Maps(usize),
}

/// The number of samples. A vector is a single one.
fn samples(cx: &Infer) -> Result<Dim, Stop> {
    Ok(match cx.shape_of_at_least(0, 1) {
        Ok([_]) => Dim::ONE,
        Ok(shape) => shape[0].clone(),
        Err(Stop::Unknown) => Dim::UNKNOWN,
        Err(fault) => return Err(fault),
    })
}

impl Op for PipelineStep {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype.or(cx.dtype(0).ok()));
        let dim = |width: Option<usize>| width.map_or(Dim::UNKNOWN, Dim::from);
        match self.form {
            StepForm::Elementwise => cx.copy_shape(0, 0),
            StepForm::OneHot(classes) => {
                cx.set_shape(0, [cx.shape(0)?, &[classes.into()]].concat())
            }
            StepForm::Selection => {
                let count = cx.shape(1).map_or(Dim::UNKNOWN, |indices| indices.iter().product());
                match cx.shape_of_at_least(0, 1)? {
                    [_] => cx.set_shape(0, [Dim::ONE, count]),
                    shape => cx.set_shape(0, [&shape[..shape.len() - 1], &[count]].concat()),
                }
            }
            StepForm::Rows(width) => cx.set_shape(0, [samples(cx)?, dim(width)]),
            StepForm::Labels(classes) => {
                cx.set_dtype(1, DataType::FLOAT32);
                cx.set_shape(0, [samples(cx)?])?;
                cx.set_shape(1, [samples(cx)?, dim(classes)])
            }
            StepForm::RowOfMap(width) => {
                match cx.ty(0)? {
                    Type::Map(_, values) => cx.set_dtype(0, self.dtype.or(values.dtype())),
                    Type::Unknown => {}
                    ty => {
                        return Err(fault!(WrongKind, "needs a map, but gets {ty}")
                            .operand(0)
                            .into());
                    }
                }
                cx.set_shape(0, [Dim::ONE, dim(width)])
            }
            StepForm::Maps(keys) => {
                let values = Type::unranked(Some(DataType::FLOAT32));
                let map = self.dtype.map(|key| Type::Map(key, values.into()));
                cx.set(0, Type::Sequence(map.unwrap_or_default().into()))?;
                let scores = [Dim::UNKNOWN, keys.into()];
                Ok(expect_shape(cx, 0, "scores", &scores[usize::from(cx.rank(0)? == 1)..])?)
            }
        }
    }
}
