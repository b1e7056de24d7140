//! What a pass is, and the usual kind: a set of rules.

use std::any::{TypeId, type_name};

use smallvec::SmallVec;

use super::{Patch, Rewrite, Rewriter};
use crate::ir::{Node, View};
use crate::op::Op;

/// One kind of simplification. Most are [`Rules`]; one that keeps tables implements this itself.
pub trait Pass: Send {
    /// The name by which users choose it, such as `merge-transposes`.
    fn name(&self) -> &'static str;

    /// What it does, in a line.
    fn summary(&self) -> &'static str;

    /// Works through [`Rewriter::next_node`] until that gives no more.
    fn run(&mut self, rewriter: &mut Rewriter);

    /// Forgets all that it has seen, because the module was inferred afresh and every node is
    /// about to be offered again.
    fn reset(&mut self) {}
}

type Apply = Box<dyn for<'m> Fn(Node<'m>, &mut Patch<'m>) -> Rewrite + Send>;

struct Rule {
    name: &'static str,
    /// The type of op that the rule starts from, or `None` for every node.
    root: Option<TypeId>,
    apply: Apply,
}

/// A pass made of rules. For each node, the first that fills its patch wins.
pub struct Rules {
    name: &'static str,
    summary: &'static str,
    rules: Vec<Rule>,
    needed: Vec<TypeId>,
}

impl Rules {
    /// A pass with no rules yet.
    pub fn new(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, rules: Vec::new(), needed: Vec::new() }
    }

    /// Says that no rule matches unless the module has a `T`, or another op that was named this way.
    /// The pass then costs such a module nothing.
    pub fn needs<T: Op>(mut self) -> Self {
        self.needed.push(TypeId::of::<T>());
        self
    }

    /// Adds a rule for nodes whose op is a `T`. It goes by its function's name.
    pub fn on<T: Op, F>(mut self, rule: F) -> Self
    where
        F: for<'m> Fn(View<'m, T>, &mut Patch<'m>) -> Rewrite + Send + 'static,
    {
        let apply: Apply = Box::new(move |node, patch| rule(node.view()?, patch));
        self.rules.push(Rule { name: function_name::<F>(), root: Some(TypeId::of::<T>()), apply });
        self
    }

    /// Adds a rule for every node.
    pub fn on_any<F>(mut self, rule: F) -> Self
    where
        F: for<'m> Fn(Node<'m>, &mut Patch<'m>) -> Rewrite + Send + 'static,
    {
        self.rules.push(Rule { name: function_name::<F>(), root: None, apply: Box::new(rule) });
        self
    }
}

fn function_name<F>() -> &'static str {
    let path = type_name::<F>().split('<').next().unwrap_or_default();
    path.rsplit("::").find(|part| !part.starts_with('{')).unwrap_or(path)
}

impl Pass for Rules {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn run(&mut self, rewriter: &mut Rewriter) {
        if !self.needed.is_empty() {
            rewriter.skip_unless_any(&self.needed);
        }
        let roots: Option<SmallVec<[TypeId; 8]>> =
            self.rules.iter().map(|rule| rule.root).collect();
        let next = |rewriter: &mut Rewriter| match &roots {
            Some(roots) => rewriter.next_node_among(roots),
            None => rewriter.next_node(),
        };
        while let Some(node) = next(rewriter) {
            let kind = rewriter.module().node(node).op().map(<dyn Op>::kind);
            let mut rules =
                self.rules.iter().filter(|rule| rule.root.is_none() || rule.root == kind);
            rules.any(|rule| rewriter.attempt(rule.name, node, &rule.apply));
        }
    }
}
