//! The records of one subgraph.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::Buffers;
use super::tensors::write_tensor;
use super::versions::needed_version;
use crate::attribute::Attributes;
use crate::dialect::tflite::schema::{Builtin, CUSTOM};
use crate::dialect::tflite::{CUSTOM_DOMAIN, UNKNOWN_BUILTIN, UNKNOWN_OPTIONS};
use crate::format::error::{FormatError, Result};
use crate::format::tflite::record::{OperatorCode, Record};
use crate::format::tflite::schema::{Flavor, key};
use crate::ir::{Graph, Module, Node, NodeId, Value, ValueId};

/// The operator codes: the stored ones that are still wanted, then any new ones.
pub(super) struct Codes {
    records: Vec<Attributes>,
    of_node: FxHashMap<NodeId, usize>,
}

impl Codes {
    pub fn new(module: &Module, flavor: &Flavor) -> Result<Self> {
        let nodes = module.roots().flat_map(Graph::nodes);
        let needs: Vec<_> =
            nodes.map(|node| Ok((node, code_of(node, flavor)?))).collect::<Result<_>>()?;
        let needed: FxHashSet<OperatorCode> = needs.iter().map(|&(_, code)| code).collect();
        let stored = module.metadata().records("operator_codes").iter().filter(|record| {
            record.int(key::IS_UNUSED) != 0 || needed.contains(&OperatorCode::of(record))
        });
        let mut records: Vec<Attributes> = stored.cloned().collect();
        let mut of_node = FxHashMap::default();
        for (node, code) in needs {
            let says_it = |&index: &usize| records.get(index).map(OperatorCode::of) == Some(code);
            let stated: Option<usize> = node.metadata().read("opcode_index");
            let index = stated.into_iter().chain(0..records.len()).find(says_it);
            of_node.insert(node.id(), index.unwrap_or(records.len()));
            records.extend(index.is_none().then(|| code.to_record()));
        }
        Ok(Self { records, of_node })
    }

    pub fn into_records(self) -> Vec<Attributes> {
        self.records
    }
}

fn code_of<'m>(node: Node<'m>, flavor: &Flavor) -> Result<OperatorCode<'m>> {
    let op = node.op_name();
    let version = node.metadata().read("version").unwrap_or_else(|| needed_version(node));
    if op.domain == CUSTOM_DOMAIN {
        return Ok(OperatorCode { builtin: CUSTOM, custom: &op.name, version });
    }
    let numbered = || op.name.strip_prefix(UNKNOWN_BUILTIN)?.parse().ok();
    let builtin = Builtin::named(&op.name).map(|builtin| builtin.code).or_else(numbered);
    let builtin = builtin.filter(|_| op.domain == flavor.domain && node.bodies().len() == 0);
    let unknown = || FormatError::unsupported(format!("the format has no op {op}"));
    Ok(OperatorCode { builtin: builtin.ok_or_else(unknown)?, custom: "", version })
}

/// A tensor of a subgraph.
#[derive(Clone, Copy)]
enum Listed<'m> {
    Value(Value<'m>),
    /// One that no operator reads or writes, as its record.
    Spare(&'m Attributes),
}

impl Listed<'_> {
    fn old_index(self) -> Option<i64> {
        match self {
            Self::Value(value) => value.metadata().read(key::INDEX),
            Self::Spare(record) => record.read(key::INDEX),
        }
    }
}

/// The tensors of a graph in the order that they had, then the new ones.
pub(super) struct TensorList<'m> {
    graph: Graph<'m>,
    tensors: Vec<Listed<'m>>,
    by_value: FxHashMap<ValueId, i64>,
    by_old_index: FxHashMap<i64, i64>,
}

/// The value of each tensor that `graph` will have in a file.
pub(in crate::format::tflite) fn tensor_order(graph: Graph) -> Vec<Option<Value>> {
    let value = |tensor| if let Listed::Value(value) = tensor { Some(value) } else { None };
    TensorList::of(graph).tensors.into_iter().map(value).collect()
}

impl<'m> TensorList<'m> {
    pub fn of(graph: Graph<'m>) -> Self {
        let spare = graph.metadata().records("tensors").iter().map(Listed::Spare);
        let tensors = graph.values().map(Listed::Value).chain(spare);
        let tensors = tensors.sorted_by_cached_key(|tensor| tensor.old_index().unwrap_or(i64::MAX));
        let (tensors, mut by_value, mut by_old_index) =
            (tensors.collect_vec(), FxHashMap::default(), FxHashMap::default());
        for (&tensor, index) in tensors.iter().zip(0..) {
            by_old_index.extend(tensor.old_index().map(|old| (old, index)));
            if let Listed::Value(value) = tensor {
                by_value.insert(value.id(), index);
            }
        }
        Self { graph, tensors, by_value, by_old_index }
    }

    fn indices(&self, values: impl Iterator<Item = Option<Value<'m>>>) -> Vec<i64> {
        let index = |value: Option<Value>| self.by_value.get(&value?.id()).copied();
        values.map(|value| index(value).unwrap_or(-1)).collect()
    }

    pub fn new_index(&self, old: i64) -> Option<i64> {
        self.by_old_index.get(&old).copied()
    }

    fn renumbered(&self, old: i64) -> i64 {
        self.new_index(old).unwrap_or(-1)
    }

    fn record(&self, tensor: Listed) -> Result<Attributes> {
        let mut record = match tensor {
            Listed::Value(value) => {
                write_tensor(value).map_err(|error| error.within("tensor", value.name()))?
            }
            Listed::Spare(record) => record.clone(),
        };
        if let Some(quantization) = record.read::<&Attributes>("quantization")
            && let Some(details) = quantization.read::<&Attributes>("details")
            && details.get("block_size").is_some()
        {
            let details = ["scales", "zero_points"].iter().fold(details.clone(), |new, name| {
                new.with(name, self.renumbered(details.int(name)))
            });
            record.set("quantization", quantization.clone().with("details", details));
        }
        Ok(record)
    }

    fn operator(&self, node: Node<'m>, codes: &Codes) -> Result<Attributes> {
        let mut record = node
            .metadata()
            .clone()
            .with("opcode_index", codes.of_node[&node.id()])
            .with("inputs", self.indices(node.operands()))
            .with("outputs", self.indices(node.results()));
        if let Some(old) = node.metadata().read::<&[i64]>("intermediates") {
            record.set("intermediates", old.iter().map(|&old| self.renumbered(old)).collect_vec());
        }
        let is_builtin = node.op_name().domain != CUSTOM_DOMAIN;
        let builtin = Builtin::named(&node.op_name().name).filter(|_| is_builtin);
        let fields = builtin.map_or(&[][..], Builtin::fields);
        let is_option =
            |name| name == UNKNOWN_OPTIONS || fields.iter().any(|field| field.name == name);
        if let Some((name, _)) = node.attributes().iter().find(|(name, _)| !is_option(*name)) {
            return Err(FormatError::unsupported(format!(
                "{} has no option `{name}`",
                node.op_name()
            )));
        }
        if let Some((union, options)) = builtin.and_then(|builtin| builtin.options) {
            let (code_field, table_field) = union.field_names();
            if record.get(code_field).is_none() || !node.attributes().is_empty() {
                record.set(code_field, options.code);
                record.set(table_field, node.attributes().clone());
            }
        }
        Ok(record)
    }
}

pub(super) fn write_graph(
    list: &TensorList,
    codes: &Codes,
    buffers: &mut Buffers,
) -> Result<Attributes> {
    let graph = list.graph;
    let tensors = list.tensors.iter().map(|&tensor| buffers.detach(list.record(tensor)?));
    let operator =
        |node| list.operator(node, codes).map_err(|error| error.within("node", node.label()));
    Ok(graph
        .metadata()
        .clone()
        .with("name", graph.name())
        .with("tensors", tensors.collect::<Result<Vec<_>>>()?)
        .with("inputs", list.indices(graph.inputs().map(Some)))
        .with("outputs", list.indices(graph.outputs().map(Some)))
        .with("operators", graph.nodes().map(operator).collect::<Result<Vec<_>>>()?))
}
