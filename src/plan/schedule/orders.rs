//! Orders of a whole graph that take near-linear time to find.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::problem::Problem;

/// Runs each task as late as it can: just before the first that needs it, longest chains first.
pub(super) fn on_demand(problem: &Problem) -> Vec<usize> {
    let tasks = &problem.tasks;
    let mut depths = vec![0usize; tasks.len()];
    for (index, task) in tasks.iter().enumerate() {
        depths[index] = task.preds.iter().map(|&pred| depths[pred] + 1).max().unwrap_or(0);
    }
    let (mut order, mut is_started) = (Vec::with_capacity(tasks.len()), vec![false; tasks.len()]);
    let mut stack: Vec<(usize, bool)> = (0..tasks.len())
        .rev()
        .filter(|&task| tasks[task].succs.is_empty())
        .map(|task| (task, false))
        .collect();
    while let Some((task, is_ready)) = stack.pop() {
        if is_ready {
            order.push(task);
        } else if !std::mem::replace(&mut is_started[task], true) {
            stack.push((task, true));
            let first_pred = stack.len();
            stack.extend(tasks[task].preds.iter().rev().map(|&pred| (pred, false)));
            stack[first_pred..].sort_by_key(|&(pred, _)| depths[pred]);
        }
    }
    order
}

/// Keeps the given order, but runs a task at once if it is ready and frees as much as it makes.
pub(super) fn least_growth(problem: &Problem) -> Vec<usize> {
    let tasks = &problem.tasks;
    let mut holders: Vec<usize> = problem.stores.iter().map(|store| store.holders).collect();
    let mut waiting: Vec<usize> = tasks.iter().map(|task| task.preds.len()).collect();
    let mut ready: BinaryHeap<_> = (0..tasks.len())
        .filter(|&task| waiting[task] == 0)
        .map(|task| (false, Reverse(task)))
        .collect();
    let mut order = Vec::with_capacity(tasks.len());
    while let Some((_, Reverse(task))) = ready.pop() {
        order.push(task);
        tasks[task].touches.iter().for_each(|&store| holders[store] -= 1);
        for &succ in &tasks[task].succs {
            waiting[succ] -= 1;
            if waiting[succ] == 0 {
                let (added, freed) = problem.cost(succ, |store| holders[store] == 1);
                ready.push((added <= freed, Reverse(succ)));
            }
        }
    }
    order
}
