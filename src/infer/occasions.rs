//! The occasions for inference: a whole module, a node after an edit, and a node just added.

use smallvec::SmallVec;

use super::calls::Calls;
use super::declared;
use super::driver::{Driver, Finding, Findings, completed};
use super::empty_sizes::EmptySizes;
use super::equalities::{self, Equality};
use crate::dialect::registry_of;
use crate::dim::Dim;
use crate::ir::{Disorder, GraphId, Module, NodeId, Value, ValueId};
use crate::op::Registry;
use crate::types::Fact;

/// Gives every node its op and every value its fact, unless they are current. The results of a
/// faulty node stay unknown; [`verify`](crate::verify) says what is wrong with it.
pub fn infer(module: &mut Module) {
    if !module.is_inferred() {
        infer_and_report(module);
    }
}

/// Infers the whole module afresh, after sorting its nodes.
pub(crate) fn infer_and_report(module: &mut Module) -> Findings {
    infer_assuming(module, &[])
}

/// Infers an inferred module again with whatever its nodes require of its input sizes, and says
/// whether they require anything. The facts then hold for every run that succeeds.
pub(crate) fn assume_success(module: &mut Module) -> bool {
    /// Each costs one inference, and real models have one or two.
    const MAX_EQUALITIES: usize = 4;
    let mut equalities = Vec::new();
    while let Some(equality) =
        equalities::find(module.main()).filter(|_| equalities.len() < MAX_EQUALITIES)
    {
        equalities.push(equality);
        // A contradiction means that no run succeeds, from which nothing should be concluded.
        if infer_assuming(module, &equalities).has_errors() {
            infer_assuming(module, &[]);
            return false;
        }
    }
    !equalities.is_empty()
}

fn infer_assuming(module: &mut Module, equalities: &[Equality]) -> Findings {
    let graphs: Vec<GraphId> = module.stored_graphs().iter().map(|graph| graph.id()).collect();
    let disorders: Vec<Disorder> =
        graphs.into_iter().flat_map(|graph| module.sort(graph)).collect();
    let (registry, calls) = (registry_of(module).clone(), Calls::of(module));
    let mut driver = Driver::new(module, &registry, calls);
    driver.empty_sizes = EmptySizes::asking();
    driver.infer_roots(equalities);
    while let Some(symbol) = driver.empty_sizes.question.take() {
        let mut trial = Driver::new(driver.module, &registry, Calls::default());
        trial.stops_at_error = true;
        trial.infer_roots(&[equalities, &[(symbol.clone(), Dim::ZERO)]].concat());
        let can_be_zero = !trial.has_error();
        driver.empty_sizes.answer(symbol, can_be_zero);
        driver.infer_roots(equalities);
    }
    let faults = driver.findings;
    module.mark_inferred();
    Findings { faults, disorders }
}

/// Infers one node again after an edit, and gives the results of which more is now known. What
/// was known before still holds, since a rewrite keeps each value's contents.
pub(crate) fn reinfer(
    module: &mut Module,
    registry: &Registry,
    node: NodeId,
) -> SmallVec<[ValueId; 2]> {
    // Every call in it was expanded when it was first inferred.
    let mut driver = Driver::new(module, registry, Calls::default());
    driver.nesting = driver.module.node(node).graph().ancestors().count() - 1;
    let facts = driver.infer_node(node);
    let results: SmallVec<[_; 2]> =
        module.node(node).results().map(|result| result.map(Value::id)).collect();
    let improves = |(result, fact): (Option<ValueId>, Fact)| {
        let result = result?;
        let fact = completed(module.value(result), fact);
        module.fact_mut(result).refine(&fact).then_some(result)
    };
    results.into_iter().zip(facts).filter_map(improves).collect()
}

/// Infers a node that was just added after all that it reads, and gives what is wrong with it.
pub(crate) fn infer_added_node(module: &mut Module, node: NodeId) -> Vec<Finding> {
    let (registry, calls) = (registry_of(module).clone(), Calls::of(module));
    let mut driver = Driver::new(module, &registry, calls);
    driver.infer_and_store(node);
    driver.findings
}

/// Gives an input that was just added the fact that its declared type states.
pub(crate) fn infer_added_value(module: &mut Module, input: ValueId) {
    *module.fact_mut(input) =
        completed(module.value(input), declared::root_input(module.value(input)));
}
