//! Ordering a graph's nodes for the lowest peak.

mod orders;
mod problem;
mod window;

use self::problem::Problem;
use super::Options;
use super::sizes::Limits;
use crate::ir::{Graph, NodeId};

/// An order of the nodes of `graph` with a lower peak than the present one, if one is found.
///
/// Whole-graph heuristics give a start. Then the nodes around the peak are reordered, by a search
/// that is exact while it stays small, for as long as the peak falls.
pub(super) fn better_order(
    graph: Graph,
    limits: &Limits,
    options: &Options,
) -> Option<Vec<NodeId>> {
    let problem = Problem::new(graph, limits, options);
    let given: Vec<usize> = (0..problem.tasks.len()).collect();
    let (given_peak, goal) =
        (problem.peak(&given), problem.lower_bound().max(options.budget.unwrap_or(0)));
    if given_peak <= goal {
        return None;
    }
    let starts = [given, orders::on_demand(&problem), orders::least_growth(&problem)];
    let mut order = starts.into_iter().min_by_key(|order| problem.peak(order))?;
    window::lower_peaks(&problem, &mut order, goal);
    (problem.peak(&order) < given_peak)
        .then(|| order.into_iter().map(|task| problem.tasks[task].node).collect())
}
