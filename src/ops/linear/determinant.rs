//! Determinants.

use crate::op::{Infer, Inferred, Op, Ran, Run, Typed};
use crate::ops::support::{agreed, zeroed};

/// The determinant of each square matrix in the last two axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Determinant;

/// Gaussian elimination with partial pivoting.
fn eliminate(matrix: &mut [f64], size: usize) -> f64 {
    let mut determinant = 1.0;
    for step in 0..size {
        let magnitude = |row: &usize| matrix[row * size + step].abs();
        let best =
            (step..size).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b))).unwrap_or(step);
        if best != step {
            (step..size).for_each(|column| matrix.swap(step * size + column, best * size + column));
            determinant = -determinant;
        }
        let (pivot_row, below) = matrix[step * size..].split_at_mut(size);
        if pivot_row[step] == 0.0 {
            return 0.0;
        }
        determinant *= pivot_row[step];
        for row in below.chunks_mut(size) {
            let factor = row[step] / pivot_row[step];
            (step..size).for_each(|column| row[column] -= factor * pivot_row[column]);
        }
    }
    determinant
}

impl Op for Determinant {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let shape = cx.shape_of_at_least(0, 2)?;
        let rows = shape.len() - 2;
        agreed(cx, "numbers of rows and columns", (0, rows), (0, rows + 1))?;
        cx.set_shape(0, &shape[..rows])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let (mut elements, size) = (input.to_floats()?, input.shape()[input.rank() - 1]);
        let mut determinants = zeroed::<f64>(&cx.result_shape(0)?)?;
        for (index, slot) in determinants.iter_mut().enumerate() {
            *slot = eliminate(&mut elements[index * size * size..][..size * size], size);
        }
        cx.set_elements(0, determinants)
    }

    fn steps(&self, node: &Typed) -> Option<usize> {
        node.steps_per_element(node.operands().shape(0).ok()?.last()?.as_usize()?.checked_pow(3)?)
    }
}
