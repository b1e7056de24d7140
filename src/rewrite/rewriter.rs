//! The worklist: which nodes a pass has yet to see, and the one way to change the graph.

use std::any::TypeId;

use rustc_hash::{FxHashMap, FxHashSet};

use super::commit::Commit;
use super::patch::Staged;
use super::vocabulary::Vocabulary;
use super::{Event, Listener, Patch, Rewrite, Settings};
use crate::dialect::registry_of;
use crate::ir::{Graph, GraphId, Module, Node, NodeId};
use crate::op::{Op, Registry};

/// What a [`Pass`](super::Pass) works with.
///
/// All passes share one log of nodes to look at, and each has its own position in it. So a pass
/// sees every node once, and then only those near a change.
pub struct Rewriter<'a> {
    pub(super) module: &'a mut Module,
    pub(super) listener: Option<&'a mut dyn Listener>,
    registry: Registry,
    vocabulary: Vocabulary,
    log: Vec<NodeId>,
    /// The type of op of each of the first nodes in the log. It stays in the cache where nodes do not.
    kinds: Vec<Option<TypeId>>,
    /// Every type that has been among `kinds`.
    kinds_met: FxHashSet<TypeId>,
    /// For each node, the length of the log when a pass last saw it, and that pass's turn.
    seen: Vec<(usize, usize)>,
    pub(super) turn: usize,
    pub(super) cursor: usize,
    pub(super) pass: &'static str,
    pub(super) rewrites: usize,
    pub(super) fuel: usize,
    pub(super) rewrites_by_rule: FxHashMap<&'static str, usize>,
}

/// Commits the one patch that `fill` makes for the main graph, with any op that the model's
/// dialects have. Says whether it did.
pub fn apply(module: &mut Module, fill: impl FnOnce(&mut Patch) -> Rewrite) -> bool {
    let (main, settings) =
        (module.main().id(), Settings { allow_new_ops: true, ..Settings::default() });
    Rewriter::new(module, &settings, None).attempt_in("", main, fill)
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(
        module: &'a mut Module,
        settings: &Settings,
        listener: Option<&'a mut dyn Listener>,
    ) -> Self {
        Self {
            registry: registry_of(module).clone(),
            vocabulary: if settings.allow_new_ops {
                Vocabulary::OPEN
            } else {
                Vocabulary::of(module)
            },
            module,
            listener,
            log: Vec::new(),
            kinds: Vec::new(),
            kinds_met: FxHashSet::default(),
            seen: Vec::new(),
            turn: 0,
            cursor: 0,
            pass: "",
            rewrites: 0,
            fuel: usize::MAX,
            rewrites_by_rule: FxHashMap::default(),
        }
    }

    /// Starts the log anew with every node, each body's just after its owner.
    pub(super) fn queue_everything(&mut self) {
        self.log.clear();
        self.kinds.clear();
        let mut pending: Vec<Node> = self.module.roots().filter_map(Graph::first_node).collect();
        pending.reverse();
        while let Some(node) = pending.pop() {
            self.log.push(node.id());
            pending.extend(node.next());
            pending.extend(
                node.bodies().filter(|body| !body.is_expansion()).filter_map(Graph::first_node),
            );
        }
    }

    /// Drops the erased nodes from the log, so that the passes still to come need not skip them.
    /// `cursors` are positions in it.
    pub(super) fn compact_log(&mut self, cursors: &mut [usize]) {
        let mut kept_before = Vec::with_capacity(self.log.len() + 1);
        let mut kept = 0;
        self.log.retain(|&node| {
            let is_kept = !self.module.node(node).is_erased();
            kept_before.push(kept);
            kept += usize::from(is_kept);
            is_kept
        });
        kept_before.push(kept);
        self.kinds.clear();
        cursors.iter_mut().for_each(|cursor| *cursor = kept_before[*cursor]);
    }

    pub(super) fn log_length(&self) -> usize {
        self.log.len()
    }

    /// The module as it is now. Every fact in it is true, though a fresh inference may know more.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// The next node that the pass has not seen since it or a neighbour changed.
    pub fn next_node(&mut self) -> Option<NodeId> {
        while let Some(&node) = self.log.get(self.cursor).filter(|_| self.rewrites < self.fuel) {
            self.cursor += 1;
            self.module.node(node).prefetch_later();
            self.seen.resize(self.module.node_bound(), (0, 0));
            let (log_length, turn) = self.seen[node.index()];
            let is_news = turn != self.turn || self.cursor > log_length;
            if is_news && !self.module.node(node).is_erased() {
                self.seen[node.index()] = (self.log.len(), self.turn);
                return Some(node);
            }
        }
        None
    }

    /// Like [`next_node`](Self::next_node), but may pass over nodes whose op is of none of these types.
    pub(super) fn next_node_among(&mut self, wanted: &[TypeId]) -> Option<NodeId> {
        self.note_kinds();
        let is_other = |kind: &&Option<TypeId>| kind.is_none_or(|kind| !wanted.contains(&kind));
        self.cursor += self.kinds[self.cursor..].iter().take_while(is_other).count();
        self.next_node()
    }

    /// Passes over all nodes that are waiting, unless the module has had an op of one of these types.
    pub(super) fn skip_unless_any(&mut self, needed: &[TypeId]) {
        self.note_kinds();
        if !needed.iter().any(|kind| self.kinds_met.contains(kind)) {
            self.cursor = self.log.len();
        }
    }

    fn note_kinds(&mut self) {
        for &node in &self.log[self.kinds.len()..] {
            self.module.node(node).prefetch_later();
            let kind = self.module.node(node).op().map(<dyn Op>::kind);
            self.kinds.push(kind);
            self.kinds_met.extend(kind);
        }
    }

    /// Lets the rule called `rule` look at `node`, and commits its patch. Says whether it did.
    pub fn attempt(
        &mut self,
        rule: &'static str,
        node: NodeId,
        apply: impl for<'m> FnOnce(Node<'m>, &mut Patch<'m>) -> Rewrite,
    ) -> bool {
        let (graph, is_erased) =
            (self.module.node(node).graph(), self.module.node(node).is_erased());
        // Simplifying a body that fails could show its fault to a runtime, which would then refuse
        // to load the whole model.
        !is_erased
            && !graph.cannot_finish()
            && self.run_rule(rule, graph.id(), Some(node), |patch| {
                apply(patch.module().node(node), patch)
            })
    }

    /// Like [`attempt`](Self::attempt), for a rule about a graph's constants rather than a node.
    pub fn attempt_in(
        &mut self,
        rule: &'static str,
        graph: GraphId,
        apply: impl FnOnce(&mut Patch) -> Rewrite,
    ) -> bool {
        self.run_rule(rule, graph, None, apply)
    }

    fn run_rule(
        &mut self,
        rule: &'static str,
        graph: GraphId,
        root: Option<NodeId>,
        apply: impl FnOnce(&mut Patch) -> Rewrite,
    ) -> bool {
        let mut patch = Patch {
            graph: self.module.graph(graph),
            registry: &self.registry,
            vocabulary: &self.vocabulary,
            staged: Staged::default(),
            refusal: None,
        };
        let matched =
            self.rewrites < self.fuel && apply(&mut patch).is_some() && !patch.staged.is_empty();
        if !matched && (patch.refusal.is_none() || self.listener.is_none()) {
            return false;
        }
        let Patch { staged, refusal, .. } = patch;
        self.conclude(
            rule,
            graph,
            root,
            if matched { Ok(staged) } else { Err(refusal.as_deref().unwrap_or_default()) },
        )
    }

    fn conclude(
        &mut self,
        rule: &'static str,
        graph: GraphId,
        root: Option<NodeId>,
        outcome: Result<Staged, &str>,
    ) -> bool {
        let node = root.map(|id| self.module.node(id));
        let placed = outcome.and_then(|staged| {
            let place = staged
                .place(self.module, graph, node)
                .ok_or("the replacement needs a value that is computed later")?;
            Ok((staged, place))
        });
        if let Some(listener) = &mut self.listener {
            let event = Event { pass: self.pass, rule, node };
            match &placed {
                Ok(_) => listener.rewriting(event, self.rewrites + 1),
                Err(reason) => listener.refused(event, reason),
            }
        }
        let Ok((staged, place)) = placed else { return false };
        Commit { module: self.module, registry: &self.registry, touched: &mut self.log }
            .apply(staged, graph, place, root);
        self.rewrites += 1;
        *self.rewrites_by_rule.entry(rule).or_default() += 1;
        true
    }
}
