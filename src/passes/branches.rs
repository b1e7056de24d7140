//! Simplifying If.

use super::matching::negated;
use super::targets::reshape_to;
use crate::attribute::Attribute;
use crate::dim::Dim;
use crate::ir::{Definition, Graph, Use, Value, View};
use crate::op::Effect;
use crate::ops::{Compare, If, ShapeOf, Size, Unary};
use crate::rewrite::{Patch, Rewrite, Rules};

/// Branches with more nodes than this move only into ones that are not much smaller. Otherwise a
/// chain of Ifs would have all its nodes moved again at each link.
const FREELY_MOVED_NODES: usize = 128;

pub(super) fn fold_branches() -> Rules {
    Rules::new(
        "fold-branches",
        "Takes the branch of a constant condition, and joins Ifs that have one condition.",
    )
    .on(take_branch)
    .on(simplify_condition)
    .on(test_the_condition_instead)
    .on(join_branches)
}

fn take_branch(branch: View<If>, patch: &mut Patch) -> Rewrite {
    let [condition] = branch.input().fact().ints()?[..] else { return None };
    let taken = if condition != 0 { branch.then_branch } else { branch.else_branch };
    patch.inline(branch.node.body(taken)?, Vec::new())
}

/// An If needs neither a negated condition nor one of a certain shape.
fn simplify_condition(branch: View<If>, patch: &mut Patch) -> Rewrite {
    let source = branch.input().node()?;
    if let Some(condition) =
        source.reshaped_operand().filter(|condition| condition.rank() <= Some(1))
    {
        return patch.rewire(branch.node, &[condition], branch.node.attributes().clone());
    }
    let condition = negated(branch.input())?;
    let swapped = |(name, value): (&str, &Attribute)| match *value {
        Attribute::Body(index) if index == branch.then_branch.0 => {
            (name.to_owned(), branch.else_branch.into())
        }
        Attribute::Body(_) => (name.to_owned(), branch.then_branch.into()),
        _ => (name.to_owned(), value.clone()),
    };
    patch.rewire(branch.node, &[condition], branch.node.attributes().iter().map(swapped).collect())
}

/// Where an If's branches give different ranks, a test of that rank repeats the If's own condition.
fn test_the_condition_instead(test: View<Compare>, patch: &mut Patch) -> Rewrite {
    let tested = test
        .input()
        .producer::<Size>()?
        .input()
        .producer::<ShapeOf>()
        .filter(|shape| (shape.start, shape.end) == (0, None))?
        .input();
    let Definition::Result(_, position) = *tested.definition() else { return None };
    let branch = tested.node()?.view::<If>().filter(|_| *test == Compare::Equal)?;
    let [wanted] = test.operand(1).fact().ints()?[..] else { return None };
    let matches = |body| {
        Some(branch.node.body(body)?.outputs().nth(position as usize)?.rank()? as i64 == wanted)
    };
    let condition = match (matches(branch.then_branch)?, matches(branch.else_branch)?) {
        (true, false) => branch.input().id(),
        (false, true) => patch.emit(Unary::Not, [branch.input()])?,
        _ => return None,
    };
    let shaped = reshape_to(patch, condition, test.result().shape()?, &Dim::ONE)?;
    patch.replace(test.result()).with(shaped)
}

/// An If whose results only a later If's branches read, under the same condition, moves into them.
fn join_branches(later: View<If>, patch: &mut Patch) -> Rewrite {
    let is_inside = |found: Use| {
        let Use::Operand(user, _) = found else { return false };
        user != later.node && user.ancestor_in(later.node.graph()) == Some(later.node)
    };
    let is_read_only_inside =
        |earlier: &View<If>| earlier.node.results().flatten().flat_map(Value::uses).all(is_inside);
    let sources = later.node.preds().filter_map(|pred| pred.view::<If>());
    let earlier =
        sources.filter(|earlier| earlier.input() == later.input()).find(is_read_only_inside)?;
    patch.require(earlier.node.effect() == Effect::Pure, "the earlier If has effects")?;
    let size = |branch: View<If>| branch.node.bodies().map(Graph::node_count).sum::<usize>();
    patch.require(
        size(earlier) <= FREELY_MOVED_NODES.max(8 * size(later)),
        "the earlier If is much the larger one",
    )?;
    patch.prepend(earlier.node.body(earlier.then_branch)?, later.node.body(later.then_branch)?)?;
    patch.prepend(earlier.node.body(earlier.else_branch)?, later.node.body(later.else_branch)?)
}
