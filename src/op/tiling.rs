//! How an op computes a region of a result from regions of its operands.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Op, Operands};
use crate::region::Region;
use crate::types::Sizes;

/// A request for one region of one result of a node. The region is not empty.
#[derive(Clone)]
pub struct Cut<'a> {
    /// The node's operands.
    pub operands: Operands<'a>,
    /// The number of its results.
    pub result_count: usize,
    /// The position of the result.
    pub result: usize,
    /// The sizes of the whole result.
    pub sizes: Sizes,
    /// The part of it that is wanted.
    pub region: Region,
}

/// An op's answer to a [`Cut`].
#[derive(Debug)]
pub struct Piece {
    /// The region of the result that is computed. It holds the wanted one, and only there need its
    /// elements be right.
    pub gives: Region,
    /// The region that is read of each operand, or `None` for one that is not read.
    pub needs: SmallVec<[Option<Region>; 3]>,
    /// The zeros to put before and after each axis of the first operand's region. Empty for none.
    pub border: Vec<(usize, usize)>,
    /// What computes it from those regions.
    pub form: Form,
}

/// What computes a [`Piece`].
#[derive(Debug)]
pub enum Form {
    /// The node as it is.
    Same,
    /// Another op, with its operands at the same positions.
    Op(Arc<dyn Op>),
    /// Nothing: the piece is the regions that are read, one after another along this axis.
    Joined(usize),
}

impl Cut<'_> {
    /// The sizes of an operand.
    pub fn operand_sizes(&self, position: usize) -> Option<Sizes> {
        self.operands.ty(position).ok()?.sizes()
    }

    /// All of an operand.
    pub fn whole(&self, position: usize) -> Option<Region> {
        self.operand_sizes(position).map(Region::whole)
    }

    /// The rank of the result.
    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    /// Whether less than all of `axis` is wanted.
    pub fn divides(&self, axis: usize) -> bool {
        self.region.axis(axis).len() < self.sizes[axis]
    }

    /// The request with `range` wanted of `axis`.
    #[must_use]
    pub fn with_axis(&self, axis: usize, range: Range<usize>) -> Self {
        Self { region: self.region.clone().with_axis(axis, range), ..self.clone() }
    }

    /// The request with all of `axes`, which the op cannot compute in parts.
    #[must_use]
    pub fn widened(&self, axes: impl IntoIterator<Item = usize>) -> Self {
        let widen = |region: Region, axis| region.with_axis(axis, 0..self.sizes[axis]);
        Self { region: axes.into_iter().fold(self.region.clone(), widen), ..self.clone() }
    }

    /// The wanted region, computed by the same node from whole operands. Rules start from this.
    pub fn piece(&self) -> Piece {
        let needs = (0..self.operands.operand_count()).map(|position| self.whole(position));
        let gives = self.region.clone();
        Piece { gives, needs: needs.collect(), border: Vec::new(), form: Form::Same }
    }

    /// The piece of an op that reads the same region of its first operand, and the others whole.
    pub fn aligned(&self) -> Piece {
        self.piece().reading(0, self.region.clone())
    }

    /// The piece of an op whose operands are broadcast to its result.
    pub fn elementwise(&self) -> Option<Piece> {
        self.operands.present().try_fold(self.piece(), |piece, position| {
            Some(
                piece
                    .reading(position, self.region.broadcast_from(&self.operand_sizes(position)?)?),
            )
        })
    }

    /// The piece of an op whose result's region is just `region` of its first operand.
    pub fn moved_from(&self, region: Region) -> Piece {
        let needs = [Some(region)].into_iter().collect();
        Piece { gives: self.region.clone(), needs, border: Vec::new(), form: Form::Joined(0) }
    }
}

impl Piece {
    /// Reads `region` of the operand at `position`.
    #[must_use]
    pub fn reading(mut self, position: usize, region: Region) -> Self {
        self.needs[position] = Some(region);
        self
    }

    /// Reads only `range` of `axis` of the operand at `position`, if that operand is present.
    #[must_use]
    pub fn narrowing(mut self, position: usize, axis: usize, range: Range<usize>) -> Self {
        if let Some(need) = self.needs.get_mut(position) {
            *need = need.take().map(|region| region.with_axis(axis, range));
        }
        self
    }

    /// Reads only `range` of each operand at `positions` that is a list with an entry per index of
    /// some axis, such as a bias. Those that hold one entry for all stay whole.
    #[must_use]
    pub fn narrowing_lists(mut self, positions: &[usize], range: Range<usize>) -> Self {
        for &position in positions {
            if let Some(Some(list)) = self.needs.get(position)
                && list.rank() == 1
                && list.len() > 1
            {
                self = self.narrowing(position, 0, range.clone());
            }
        }
        self
    }

    /// Is computed by `op`.
    #[must_use]
    pub fn computed_by(self, op: impl Op) -> Self {
        Self { form: Form::Op(Arc::new(op)), ..self }
    }
}
