//! NumPy's broadcasting, of shapes in a type rule and of elements in a kernel.

use smallvec::SmallVec;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::Scalar;
use crate::fault;
use crate::op::{Infer, Inferred, Operands, Stop};
use crate::tensor::{Tensor, TensorError, element_count, reserved};
use crate::types::{ShapeText, Sizes};

/// The size to which two dims broadcast, unless they provably cannot.
pub(crate) fn broadcast_dim(a: &Dim, b: &Dim) -> Option<Dim> {
    if a == b {
        return Some(a.clone());
    }
    if a.is_unknown() || b.is_unknown() {
        let decisive = [a, b].into_iter().find(|dim| dim.prove_eq(&Dim::ONE).fails());
        return Some(decisive.cloned().unwrap_or(Dim::UNKNOWN));
    }
    let is_not_one = |dim: &Dim| dim.differs_unless_empty(&Dim::ONE);
    let clashes = *a != 1 && *b != 1 && is_not_one(a) && is_not_one(b) && a.differs_unless_empty(b);
    if clashes { None } else { a.broadcast(b) }
}

/// The shape to which `shapes` broadcast. Each comes with the operand that a fault is to blame,
/// whose leading dims it holds.
pub(crate) fn broadcast_shapes(shapes: &[(usize, &[Dim])]) -> Result<Vec<Dim>, Fault> {
    let rank = shapes.iter().map(|(_, shape)| shape.len()).max().unwrap_or(0);
    let mut result = vec![Dim::ONE; rank];
    for (index, &(operand, shape)) in shapes.iter().enumerate() {
        for (axis, dim) in shape.iter().enumerate() {
            let from_end = shape.len() - axis;
            let so_far = &mut result[rank - from_end];
            *so_far = broadcast_dim(so_far, dim).ok_or_else(|| {
                let stretches = |&(other, dims): &(usize, _)| {
                    let axis = <[Dim]>::len(dims).checked_sub(from_end)?;
                    (dims[axis] != 1).then_some((other, dims, axis))
                };
                let (other, dims, other_axis) =
                    shapes[..index].iter().find_map(stretches).unwrap_or((operand, shape, axis));
                let (left, right) = (ShapeText(dims), ShapeText(shape));
                fault!(Broadcast, "cannot broadcast {left} with {right}: {so_far} is not {dim}")
                    .dim(other, other_axis)
                    .dim(operand, axis)
            })?;
        }
    }
    Ok(result)
}

/// The shape to which all operands broadcast.
pub(crate) fn broadcast_operands(operands: &Operands) -> Result<Vec<Dim>, Stop> {
    let ranked = |position| Some((position, operands.shape(position).ok()?));
    let shapes: SmallVec<[_; 3]> = operands.present().filter_map(ranked).collect();
    let shape = broadcast_shapes(&shapes)?;
    if shapes.len() == operands.present().count() { Ok(shape) } else { Err(Stop::Unknown) }
}

/// Gives the first result the shape to which all operands broadcast.
pub(crate) fn infer_broadcast(cx: &mut Infer) -> Inferred {
    let first = cx.shape(0).ok();
    if cx.present().all(|position| cx.shape(position).ok() == first) {
        return cx.copy_shape(0, 0);
    }
    let shape = broadcast_operands(cx)?;
    cx.set_shape(0, shape)
}

/// Combines the matching elements of two tensors, after broadcasting.
pub(crate) fn zip_with<A: Scalar, B: Scalar, R: Scalar>(
    left: &Tensor,
    right: &Tensor,
    combine: impl Fn(A, B) -> R,
) -> Result<Tensor, TensorError> {
    let runs = Runs::new(left.shape(), right.shape())?;
    let (left, right) = (left.view::<A>()?, right.view::<B>()?);
    let (mut output, len) = (reserved(runs.element_count)?, runs.inner.size);
    runs.for_each(&mut |[i, j]| match runs.inner.strides {
        [0, _] => {
            let a = left[i].clone();
            output.extend(right[j..][..len].iter().map(|b| combine(a.clone(), b.clone())));
        }
        [_, 0] => {
            let b = right[j].clone();
            output.extend(left[i..][..len].iter().map(|a| combine(a.clone(), b.clone())));
        }
        _ => {
            let pairs = left[i..][..len].iter().zip(&right[j..][..len]);
            output.extend(pairs.map(|(a, b)| combine(a.clone(), b.clone())));
        }
    });
    Tensor::new(runs.shape.as_slice(), output)
}

/// Neighbouring axes along which both operands advance evenly.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    strides: [usize; 2],
}

/// A broadcast result, cut into the longest runs in which each operand is contiguous or still.
struct Runs {
    shape: Sizes,
    element_count: usize,
    inner: Axis,
    /// From the innermost outwards.
    outer: SmallVec<[Axis; 4]>,
}

impl Runs {
    fn new(left: &[usize], right: &[usize]) -> Result<Self, TensorError> {
        let (mut shape, mut axes) = (Sizes::new(), SmallVec::<[Axis; 4]>::new());
        let mut passed = [1, 1];
        for from_end in 0..left.len().max(right.len()) {
            let sizes = [left, right].map(|shape| *shape.iter().nth_back(from_end).unwrap_or(&1));
            let size = if sizes[0] == 1 { sizes[1] } else { sizes[0] };
            if sizes[1] != 1 && sizes[1] != size {
                return Err(TensorError::Shape(format!(
                    "cannot broadcast {left:?} with {right:?}"
                )));
            }
            shape.insert(0, size);
            let strides = [0, 1].map(|side| if sizes[side] == 1 { 0 } else { passed[side] });
            passed = [passed[0] * sizes[0], passed[1] * sizes[1]];
            match axes.last_mut() {
                _ if size == 1 => {}
                Some(last) if last.strides.map(|stride| stride * last.size) == strides => {
                    last.size *= size;
                }
                _ => axes.push(Axis { size, strides }),
            }
        }
        let inner =
            if axes.is_empty() { Axis { size: 1, strides: [1, 1] } } else { axes.remove(0) };
        Ok(Self { element_count: element_count(&shape)?, shape, inner, outer: axes })
    }

    /// Visits the place in each operand at which each run starts.
    fn for_each(&self, visit: &mut dyn FnMut([usize; 2])) {
        fn walk(axes: &[Axis], [i, j]: [usize; 2], visit: &mut dyn FnMut([usize; 2])) {
            let [inner @ .., Axis { size, strides }] = axes else { return visit([i, j]) };
            for step in 0..*size {
                walk(inner, [i + step * strides[0], j + step * strides[1]], visit);
            }
        }
        if self.element_count > 0 {
            walk(&self.outer, [0, 0], visit);
        }
    }
}
