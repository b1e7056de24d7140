//! Applying a patch, and finding the nodes that it may have given new chances.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::is_available;
use super::patch::{Staged, Substitution};
use crate::infer::{effect_of, reinfer};
use crate::ir::{Definition, GraphId, Module, Node, NodeId, Place, Use, Value, ValueId};
use crate::op::{Effect, Registry};

/// When a value loses a reader, its other readers are looked at again only if they are this few.
/// Otherwise a constant with many users would make each rewrite cost as much as all of them.
const FEW_USERS: usize = 2;

impl Staged {
    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
            && self.unread_nodes.is_empty()
            && self.unread_constants.is_empty()
            && self.inlined.is_none()
            && self.rewired.is_none()
    }

    /// Where the new nodes go: before `root` and before every node whose result is replaced.
    /// `None` if something that they or the replaced values' readers need comes later than that.
    pub fn place(&self, module: &Module, graph: GraphId, root: Option<Node>) -> Option<Place> {
        let producers =
            self.replacements.iter().filter_map(|replaced| module.value(replaced.old).node());
        let in_graph = producers.filter_map(|node| node.ancestor_in(module.graph(graph)));
        let first = in_graph.chain(root).reduce(|a, b| if b.precedes(a) { b } else { a });
        let existing = |id: ValueId| (id.index() < module.value_bound()).then(|| module.value(id));
        let operands =
            self.nodes.iter().flat_map(|(spec, _)| spec.operands.iter().flatten().copied());
        let operands_exist = operands
            .filter_map(existing)
            .all(|value| first.is_none_or(|first| is_available(value, first)));
        let exists_in_time =
            |replaced: &Substitution| match (existing(replaced.new), module.value(replaced.old)) {
                (Some(new), old) => old
                    .node()
                    .map_or(new.node().is_none() && old.graph().is_within(new.graph()), |node| {
                        is_available(new, node)
                    }),
                (None, old) => old.graph().is_within(module.graph(graph)),
            };
        let is_sound = self.inlined.is_some()
            || operands_exist && self.replacements.iter().all(exists_in_time);
        is_sound.then(|| first.map_or(Place::End(graph), |first| Place::Before(first.id())))
    }
}

pub(super) struct Commit<'a> {
    pub module: &'a mut Module,
    pub registry: &'a Registry,
    /// Nodes that the passes should look at again.
    pub touched: &'a mut Vec<NodeId>,
}

impl Commit<'_> {
    pub fn apply(mut self, staged: Staged, graph: GraphId, place: Place, root: Option<NodeId>) {
        let first_new = self.module.value_bound();
        let mut stale = VecDeque::new();
        let mut orphans: SmallVec<[ValueId; 8]> = staged.unread_constants.iter().copied().collect();
        for value in staged.values {
            let id = self.module.add_value(graph, "");
            if let Some(tensor) = value.fact.as_constant().filter(|_| value.is_constant) {
                self.module.define(id, Definition::Constant(tensor.clone()));
            }
            self.module.declare(id, value.declared);
            *self.module.fact_mut(id) = value.fact;
            orphans.push(id);
        }
        let inlined = staged.inlined.map(|(body, inputs)| self.inline(body, inputs, graph, place));
        for (body, target) in staged.prepended {
            self.prepend(body, target, &mut stale);
        }
        if let Some((node, operands, attributes)) = staged.rewired {
            orphans.extend(self.module.node(node).operands().flatten().map(Value::id));
            self.module.respell(
                node,
                self.module.node(node).op_name().clone(),
                attributes,
                &operands,
            );
            stale.push_back(node);
            self.touched.push(node);
        }
        let mut added: SmallVec<[NodeId; 4]> = SmallVec::new();
        for (spec, op) in staged.nodes {
            let node = self.module.add_node(place, spec);
            let effect = effect_of(self.module.node(node), Some(&*op));
            self.module.set_op(node, Some(op), effect);
            added.push(node);
        }
        self.touched.extend(&added);
        for replaced in staged.replacements {
            self.substitute(replaced, first_new, &mut stale);
            orphans.push(replaced.old);
        }

        let mut erased = Vec::new();
        for node in staged.unread_nodes.into_iter().chain(inlined) {
            if Some(node) == inlined || self.is_dead(self.module.node(node)) {
                self.erase(node, &mut orphans, &mut erased);
            }
        }
        self.erase_orphans(orphans, &mut erased);
        if !added.is_empty() {
            erased.retain(|node| !added.contains(node));
            let origins: Arc<[NodeId]> =
                if erased.is_empty() { root.into_iter().collect() } else { erased.into() };
            added.into_iter().for_each(|node| self.module.inherit(node, origins.clone()));
        }
        self.refine(stale);
    }

    /// Moves the contents of `body` to `place`, and gives the node that owned it.
    fn inline(
        &mut self,
        body: GraphId,
        inputs: Vec<ValueId>,
        graph: GraphId,
        place: Place,
    ) -> NodeId {
        let source = self.module.graph(body);
        let owner = source.owner().expect("only a node's body is inlined").id();
        let nested = source.with_nested().into_iter().flat_map(|graph| graph.nodes());
        self.touched.extend(nested.map(Node::id));
        let (parameters, constants): (Vec<_>, Vec<_>) =
            (source.inputs().map(Value::id).collect(), source.locals().map(Value::id).collect());
        self.module.clear_outputs(body);
        for (parameter, argument) in parameters.into_iter().zip(inputs) {
            self.module.replace(parameter).with(argument);
        }
        for constant in constants {
            self.module.move_constant(constant, graph);
        }
        while let Some(node) = self.module.graph(body).first_node() {
            self.module.move_node(node.id(), place);
        }
        owner
    }

    fn prepend(&mut self, body: GraphId, target: GraphId, stale: &mut VecDeque<NodeId>) {
        let (source, into) = (self.module.graph(body), self.module.graph(target));
        let results = source.owner().into_iter().flat_map(Node::results).zip(source.outputs());
        let reads = results.flat_map(|(result, output)| {
            result.into_iter().flat_map(Value::uses).map(move |found| (found, output.id()))
        });
        let inside = reads.filter_map(|(found, output)| match found {
            Use::Operand(user, position) if user.graph().is_within(into) => {
                Some((user.id(), position, output))
            }
            _ => None,
        });
        let (inside, start): (Vec<_>, _) = (
            inside.collect(),
            into.first_node().map_or(Place::End(target), |first| Place::Before(first.id())),
        );
        self.inline(body, Vec::new(), target, start);
        for (user, position, output) in inside {
            self.module.set_operand(user, position, Some(output));
            stale.push_back(user);
            self.touched.push(user);
        }
    }

    fn substitute(
        &mut self,
        Substitution { old, new, as_output }: Substitution,
        first_new: usize,
        stale: &mut VecDeque<NodeId>,
    ) {
        let is_output = self.module.value(old).is_output();
        let heir = if is_output { as_output } else { new };
        if heir != old
            && (is_output || heir.index() >= first_new && self.module.value(heir).name().is_empty())
        {
            self.pass_identity(old, heir, first_new);
        }
        if new.index() >= first_new {
            let known = self.module.value(old).fact().clone();
            self.module.fact_mut(new).refine(&known);
        }
        let (old_value, new_value) = (self.module.value(old), self.module.value(new));
        if old_value.fact() != new_value.fact() {
            stale.extend(old_value.users().map(Node::id));
        }
        self.touched.extend(old_value.users().map(Node::id));
        let output_of = |found| {
            if let Use::Output(graph, position) = found {
                Some((graph.id(), position))
            } else {
                None
            }
        };
        let outputs: SmallVec<[_; 1]> = old_value.uses().filter_map(output_of).collect();
        self.module.replace(old).with(new);
        for (graph, position) in outputs {
            self.module.set_output(graph, position, as_output);
        }
    }

    /// The heir holds the same contents, so it takes the old value's name, and a new node that of
    /// the old node.
    fn pass_identity(&mut self, old: ValueId, heir: ValueId, first_new: usize) {
        self.module.pass_identity(old, heir);
        let (old, heir) = (self.module.value(old), self.module.value(heir));
        let (Some(old_node), Some(new_node), true) =
            (old.node(), heir.node(), heir.id().index() >= first_new)
        else {
            return;
        };
        let (name, declared, node, heir) =
            (old_node.name().to_owned(), old.declared().cloned(), new_node.id(), heir.id());
        self.module.rename_node(node, name);
        if declared.is_some() {
            self.module.declare(heir, declared);
        }
    }

    fn is_dead(&self, node: Node) -> bool {
        !node.is_erased()
            && node.effect() != Effect::Effectful
            && !node.results().flatten().any(Value::is_used)
    }

    fn erase(
        &mut self,
        node: NodeId,
        orphans: &mut SmallVec<[ValueId; 8]>,
        erased: &mut Vec<NodeId>,
    ) {
        orphans.extend(self.module.node(node).reads().map(Value::id));
        self.module.erase_node(node);
        erased.push(node);
    }

    fn erase_orphans(&mut self, mut orphans: SmallVec<[ValueId; 8]>, erased: &mut Vec<NodeId>) {
        while let Some(id) = orphans.pop() {
            let value = self.module.value(id);
            match value.node() {
                Some(node) if self.is_dead(node) => self.erase(node.id(), &mut orphans, erased),
                None if value.is_stored() && !value.is_used() => self.module.erase_value(id),
                _ if value.uses().len() <= FEW_USERS => {
                    self.touched.extend(value.users().map(Node::id))
                }
                _ => {}
            }
        }
    }

    /// Infers nodes again for as long as that tells more about their results.
    fn refine(&mut self, mut stale: VecDeque<NodeId>) {
        while let Some(node) = stale.pop_front() {
            if self.module.node(node).is_erased() {
                continue;
            }
            for improved in reinfer(self.module, self.registry, node) {
                let users = self.module.value(improved).users().map(Node::id);
                stale.extend(users.clone());
                self.touched.extend(users.chain([node]));
            }
        }
    }
}
