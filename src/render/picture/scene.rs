//! A module as boxes and links, before they have places.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::card::{Card, is_folded, only_result};
use super::family::Family;
use crate::attribute::Attribute;
use crate::diag::{Diagnostic, Report, Severity};
use crate::ir::{Definition, Graph, Module, Node, NodeId, Value, ValueId};

/// An inferred module with its faults, ready to be drawn.
pub struct Picture<'m> {
    pub(super) module: &'m Module,
    pub(super) report: &'m Report,
    /// The main graph, any other roots, and the functions.
    pub(super) frames: Vec<Frame<'m>>,
    /// What each number stands for.
    pub(super) subjects: Vec<Subject<'m>>,
    node_numbers: FxHashMap<NodeId, usize>,
    value_numbers: FxHashMap<ValueId, usize>,
    faults: FxHashMap<NodeId, Vec<&'m Diagnostic>>,
}

/// One graph.
#[derive(Default)]
pub(super) struct Frame<'m> {
    pub title: String,
    pub items: Vec<Item<'m>>,
    /// Pairs of positions in `items`.
    pub links: Vec<(usize, usize)>,
}

/// One box.
pub(super) struct Item<'m> {
    /// Counts the boxes of the whole picture.
    pub number: usize,
    pub subject: Subject<'m>,
    pub card: Card,
    pub severity: Option<Severity>,
    pub bodies: Vec<Frame<'m>>,
}

#[derive(Clone, Copy)]
pub(super) enum Subject<'m> {
    Node(Node<'m>),
    Value(Value<'m>, Role),
}

/// Why a value has a box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Output,
    /// It is one of several results of a node.
    Result,
    /// It comes from an enclosing graph.
    Outer,
    Undefined,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
            Self::Result => "result",
            Self::Outer => "outer",
            Self::Undefined => "undefined",
        }
    }
}

/// A frame in the making, and the position of the box that gives each value.
#[derive(Default)]
struct Draft<'m> {
    frame: Frame<'m>,
    givers: FxHashMap<ValueId, usize>,
    reads: Vec<(ValueId, usize)>,
}

impl<'m> Picture<'m> {
    /// `report` is what [`verify`](crate::verify::verify) said about `module`, or about the module
    /// whose [`neighbourhood`](crate::render::neighbourhood) it is.
    pub fn new(module: &'m Module, report: &'m Report) -> Self {
        let mut picture = Self {
            module,
            report,
            frames: Vec::new(),
            subjects: Vec::new(),
            node_numbers: FxHashMap::default(),
            value_numbers: FxHashMap::default(),
            faults: FxHashMap::default(),
        };
        for fault in &report.diagnostics {
            if let Some(index) = fault.node_index {
                picture.faults.entry(NodeId::from_index(index)).or_default().push(fault);
            }
        }
        let roots = module.roots().map(|root| (root, format!("graph {}", root.name())));
        let functions = module.functions().iter();
        let functions =
            functions.map(|it| (module.graph(it.graph), format!("function {}", it.name)));
        let frames = roots.chain(functions).map(|(graph, title)| picture.frame(graph, title));
        picture.frames = frames.filter(|frame| !frame.items.is_empty()).collect();
        picture
    }

    /// The box of a node, or of the call that it was expanded from.
    pub(super) fn number_of_node(&self, node: Node) -> Option<usize> {
        let mut owners = std::iter::successors(Some(node), |node| node.graph().owner());
        owners.find_map(|node| self.node_numbers.get(&node.id()).copied())
    }

    /// The box of the node that gives a value, or else the value's own.
    pub(super) fn number_of_source(&self, value: Value) -> Option<usize> {
        match value.node() {
            Some(_) if is_folded(value) => None,
            Some(node) => self.number_of_node(node),
            None => self.value_numbers.get(&value.id()).copied(),
        }
    }

    pub(super) fn faults_of(&self, subject: Subject) -> &[&'m Diagnostic] {
        match subject {
            Subject::Node(node) => self.faults.get(&node.id()).map_or(&[], Vec::as_slice),
            Subject::Value(..) => &[],
        }
    }

    fn frame(&mut self, graph: Graph<'m>, title: String) -> Frame<'m> {
        let mut draft = Draft::default();
        for input in graph.inputs().filter(|&input| !is_folded(input)) {
            self.add_value(&mut draft, input, Role::Input);
        }
        for node in graph.nodes() {
            let is_weight = only_result(node).is_some_and(is_folded);
            if !is_weight || self.faults.contains_key(&node.id()) {
                self.add_node(&mut draft, node);
            }
        }
        for output in graph.outputs() {
            self.provide(&mut draft, graph, output);
            let position = self.add_value(&mut draft, output, Role::Output);
            draft.reads.push((output.id(), position));
        }
        let link = |&(value, reader): &(ValueId, usize)| Some((*draft.givers.get(&value)?, reader));
        draft.frame.links.extend(draft.reads.iter().filter_map(link));
        draft.frame.links.sort_unstable();
        draft.frame.links.dedup();
        Frame { title, ..draft.frame }
    }

    /// Gives a box to a value that `graph` reads but does not define.
    fn provide(&mut self, draft: &mut Draft<'m>, graph: Graph, value: Value<'m>) {
        if is_folded(value) || draft.givers.contains_key(&value.id()) {
            return;
        }
        if *value.definition() == Definition::Undefined {
            self.add_value(draft, value, Role::Undefined);
        } else if value.graph() != graph {
            self.add_value(draft, value, Role::Outer);
        }
    }

    fn add_node(&mut self, draft: &mut Draft<'m>, node: Node<'m>) {
        let reads = node.reads().collect_vec();
        reads.iter().for_each(|&value| self.provide(draft, node.graph(), value));
        let position = self.add(draft, Subject::Node(node), Card::of_node(node));
        self.node_numbers.insert(node.id(), draft.frame.items[position].number);
        draft.reads.extend(reads.iter().map(|value| (value.id(), position)));
        let bodies = node.bodies().enumerate().filter(|(_, body)| !body.is_expansion());
        draft.frame.items[position].bodies =
            bodies.map(|(index, body)| self.frame(body, body_title(node, index))).collect();
        if let Some(result) = only_result(node) {
            draft.givers.insert(result.id(), position);
            return;
        }
        for result in node.results().flatten().filter(|result| result.is_used()) {
            let own = self.add_value(draft, result, Role::Result);
            draft.frame.links.push((position, own));
        }
    }

    fn add_value(&mut self, draft: &mut Draft<'m>, value: Value<'m>, role: Role) -> usize {
        let mut card = Card::of_value(value, role != Role::Output && value.is_used());
        if matches!(role, Role::Result | Role::Outer) {
            card.family = Family::Shape;
        }
        let position = self.add(draft, Subject::Value(value, role), card);
        if role != Role::Output {
            draft.givers.insert(value.id(), position);
            self.value_numbers.entry(value.id()).or_insert(draft.frame.items[position].number);
        }
        position
    }

    fn add(&mut self, draft: &mut Draft<'m>, subject: Subject<'m>, mut card: Card) -> usize {
        let severities = || self.faults_of(subject).iter().map(|fault| fault.severity);
        let severity = match subject {
            Subject::Value(_, Role::Undefined) => Some(Severity::Error),
            _ => severities().find(|&it| it == Severity::Error).or(severities().next()),
        };
        card.add_faults(self.faults_of(subject));
        let number = self.subjects.len();
        self.subjects.push(subject);
        draft.frame.items.push(Item { number, subject, card, severity, bodies: Vec::new() });
        draft.frame.items.len() - 1
    }
}

impl Subject<'_> {
    /// The whole name, which a card may have cut.
    pub fn full_name(self) -> String {
        match self {
            Self::Node(node) => format!("{} {}", node.op_name(), node.label()),
            Self::Value(value, role) => format!("{} {}", role.name(), value.name()),
        }
    }
}

/// The name of the attribute that holds a body.
fn body_title(node: Node, index: usize) -> String {
    let mut attributes = node.attributes().iter();
    let holder = attributes.find(|(_, attribute)| match attribute {
        Attribute::Body(own) => *own == index,
        Attribute::Bodies(own) => own.contains(&index),
        _ => false,
    });
    holder.map_or("body", |(name, _)| name).into()
}
