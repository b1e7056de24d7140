//! Recognising a node that inference has already met, as in each further layer of a transformer.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use crate::ir::{Node, NodeId, Value};
use crate::types::Contents;

/// A node that reads a constant larger than this is cheaper to infer than to compare.
const MAX_COMPARED_BYTES: usize = 128;

/// The nodes of one graph whose op and results follow from their description alone.
#[derive(Default)]
pub(super) struct Repeats(FxHashMap<u64, NodeId>);

/// A hash of a node's op and operand facts.
#[derive(Clone, Copy)]
pub(super) struct Key(u64);

impl Repeats {
    pub fn key(node: Node) -> Option<Key> {
        if node.operands().len() == 0 || node.bodies().len() > 0 {
            return None;
        }
        let mut hasher = FxHasher::default();
        node.op_name().name.hash(&mut hasher);
        hasher.write_u64(node.attributes().digest());
        for fact in node.operands().flatten().map(Value::fact) {
            match &fact.contents {
                Contents::Constant(tensor) if tensor.byte_len() > MAX_COMPARED_BYTES => {
                    return None;
                }
                Contents::Constant(tensor) => tensor.bytes().ok()?.hash(&mut hasher),
                Contents::Symbolic(elements) => elements.hash(&mut hasher),
                _ => {}
            }
            fact.ty.shape().hash(&mut hasher);
        }
        Some(Key(hasher.finish()))
    }

    /// An earlier node that a decoder and a rule could not tell from `node`.
    pub fn twin<'m>(&self, key: Key, node: Node<'m>) -> Option<Node<'m>> {
        let twin = node.module().node(*self.0.get(&key.0)?);
        let facts = |node: Node<'m>| node.operands().map(|operand| operand.map(Value::fact));
        let declared = |node: Node<'m>| node.results().map(|result| result.map(Value::declared));
        let is_same = twin.op_name() == node.op_name()
            && facts(twin).eq(facts(node))
            && twin.attributes() == node.attributes()
            && declared(twin).eq(declared(node));
        is_same.then_some(twin)
    }

    pub fn remember(&mut self, key: Key, node: NodeId) {
        self.0.insert(key.0, node);
    }
}
