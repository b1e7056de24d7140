//! Why there is no plan.

use std::fmt;

use itertools::Itertools;

use super::pack::PackError;
use super::{Plan, PlanFault};
use crate::ir::Module;

/// Why there is no plan.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum PlanError {
    #[error("the module was edited after it was last inferred")]
    NotInferred,
    #[error("a plan needs every input size, and {} open; add {}, or --max-dim for a limit", are(.dims), .flags.join(" "))]
    Unbound { dims: Vec<String>, flags: Vec<String> },
    #[error("no input has an open dim called {name:?}")]
    NoSuchDim { name: String },
    #[error("the model has no input called {name:?}")]
    NoSuchInput { name: String },
    #[error("the value {name:?} is {ty}, whose size the limits do not bound below 2^62 bytes")]
    TooLarge { name: String, ty: String },
    #[error("a target's alignment must be a power of two, not {alignment}")]
    Alignment { alignment: u64 },
    #[error(transparent)]
    DoesNotFit(Box<Overflow>),
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error("the planner made a wrong plan, which is a fault in railgraph: {0}")]
    Unsound(#[from] PlanFault),
}

fn are(dims: &[String]) -> String {
    format!("{} {}", dims.iter().join(", "), if dims.len() == 1 { "is" } else { "are" })
}

/// A model that does not fit its budget or its pools, and where the room goes.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Overflow {
    /// The bytes that there are.
    pub available: u64,
    /// The bytes of the smallest plan found.
    pub needed: u64,
    /// The bytes that are alive at the peak.
    pub lower_bound: u64,
    /// Whether it is proved that no placement fits. If not, a longer search may find one.
    pub is_impossible: bool,
    /// The op and the name of the node at the peak, unless the inputs alone are the peak.
    pub node: Option<(String, String)>,
    /// The bytes, name and type of each value that is alive there, the largest first.
    pub alive: Vec<(u64, String, String)>,
}

impl Overflow {
    pub(super) fn of(module: &Module, best: &Plan, available: u64, is_impossible: bool) -> Self {
        let describe = |buffer: &super::Buffer| {
            let value = module.value(buffer.value);
            (buffer.bytes, value.name().to_owned(), value.ty().to_string())
        };
        Self {
            available,
            needed: best.arena_bytes(),
            lower_bound: best.lower_bound_bytes,
            is_impossible,
            node: best
                .peak_node()
                .map(|node| module.node(node))
                .map(|node| (node.op_name().to_string(), node.label().to_owned())),
            alive: best.alive_at_peak().into_iter().map(describe).collect(),
        }
    }
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 8;
        let Self { available, needed, lower_bound, .. } = self;
        if self.is_impossible {
            writeln!(
                f,
                "a fit in {available} bytes is impossible for this graph in this order; the best plan takes {needed}"
            )?;
        } else {
            writeln!(
                f,
                "no fit in {available} bytes was found, though one may exist; the best plan takes {needed}"
            )?;
        }
        match &self.node {
            Some((op, name)) => {
                write!(f, "{lower_bound} bytes are alive at the {op} node {name:?}:")?
            }
            None => write!(f, "{lower_bound} bytes are alive before the first node:")?,
        }
        for (bytes, name, ty) in self.alive.iter().take(LISTED) {
            write!(f, "\n  {bytes:>12}  {name:?}: {ty}")?;
        }
        if let Some(rest @ [_, ..]) = self.alive.get(LISTED..) {
            write!(
                f,
                "\n  {:>12}  in {} more",
                rest.iter().map(|(bytes, ..)| bytes).sum::<u64>(),
                rest.len()
            )?;
        }
        Ok(())
    }
}
