//! The tensors and operators of one subgraph.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::buffers::Buffers;
use super::listed;
use super::tensors::{parameter_tensors, take_definition, take_type};
use crate::attribute::{Attribute, Attributes};
use crate::dialect::tflite::schema::{Builtin, CUSTOM};
use crate::dialect::tflite::{CUSTOM_DOMAIN, UNKNOWN_BUILTIN};
use crate::format::error::{FormatError, Result};
use crate::format::tflite::record::{OperatorCode, Record};
use crate::format::tflite::schema::{Flavor, key};
use crate::ir::{Definition, GraphId, Module, NodeSpec, OpName, Output, Place, ValueId};

/// The model's operator codes.
pub(super) struct Codes(Vec<Code>);

struct Code {
    op_name: OpName,
    builtin: Option<&'static Builtin>,
    version: i64,
    /// Whether an earlier code says the same.
    is_repeated: bool,
    is_used: bool,
}

impl Codes {
    pub fn new<'a>(codes: impl Iterator<Item = OperatorCode<'a>>, flavor: &Flavor) -> Self {
        let mut seen = FxHashSet::default();
        let code = |code: OperatorCode<'a>| {
            let builtin = Builtin::with_code(code.builtin).filter(|_| code.builtin != CUSTOM);
            let op_name = match (builtin, code.builtin) {
                (Some(builtin), _) => OpName::new(flavor.domain, builtin.name),
                (None, CUSTOM) => OpName::new(CUSTOM_DOMAIN, code.custom),
                (None, code) => OpName::new(flavor.domain, format!("{UNKNOWN_BUILTIN}{code}")),
            };
            let is_repeated = !seen.insert(code);
            Code { op_name, builtin, version: code.version, is_repeated, is_used: false }
        };
        Self(codes.map(code).collect())
    }

    pub fn is_used(&self, index: usize) -> bool {
        self.0[index].is_used
    }

    fn of(&self, operator: &Attributes) -> Result<&Code> {
        listed(&self.0, operator.int("opcode_index"), "operator code")
    }
}

/// The most that a subgraph does with a tensor, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Unused,
    /// Only its index is mentioned, as for an LSTM's intermediates.
    Mentioned,
    /// A custom op may take it as working memory.
    ReadByCustom,
    Read,
    Input,
    Result,
}

fn roles(subgraph: &Attributes, codes: &Codes) -> Result<Vec<Role>> {
    let tensors = subgraph.records("tensors");
    let mut roles = vec![Role::Unused; tensors.len()];
    let mut note = |indices: &[i64], role: Role| {
        for &index in indices.iter().filter(|&&index| index != -1) {
            let before = *listed(&roles, index, "tensor")?;
            if before.min(role) >= Role::Input {
                let name = tensors[index as usize].text("name");
                let error = FormatError::malformed(format!("tensor {index} is written twice"));
                return Err(error.within("tensor", name));
            }
            roles[index as usize] = before.max(role);
        }
        Ok(())
    };
    note(subgraph.ints("inputs"), Role::Input)?;
    note(subgraph.ints("outputs"), Role::Read)?;
    for operator in subgraph.records("operators") {
        let is_custom = codes.of(operator)?.op_name.domain == CUSTOM_DOMAIN;
        note(operator.ints("inputs"), if is_custom { Role::ReadByCustom } else { Role::Read })?;
        note(operator.ints("outputs"), Role::Result)?;
        note(operator.ints("intermediates"), Role::Mentioned)?;
    }
    note(&tensors.iter().flat_map(parameter_tensors).collect::<Vec<_>>(), Role::Mentioned)?;
    Ok(roles)
}

pub(super) fn read_graph(
    module: &mut Module,
    graph: GraphId,
    subgraph: &Attributes,
    codes: &mut Codes,
    buffers: &mut Buffers,
) -> Result<()> {
    let (tensors, operators) = (subgraph.records("tensors"), subgraph.records("operators"));
    module.reserve(operators.len(), tensors.len());
    let mut name_counts = FxHashMap::<&str, usize>::default();
    tensors.iter().for_each(|tensor| *name_counts.entry(tensor.text("name")).or_default() += 1);

    let (mut values, mut spare) = (Vec::with_capacity(tensors.len()), Vec::new());
    for (index, (tensor, role)) in tensors.iter().zip(roles(subgraph, codes)?).enumerate() {
        let (mut record, name) = (tensor.clone().with(key::INDEX, index), tensor.text("name"));
        buffers.attach(&mut record).map_err(|error| error.within("tensor", name))?;
        if role == Role::Mentioned || role == Role::Unused && record.get(key::DATA).is_none() {
            spare.push(record);
            values.push(None);
            continue;
        }
        let value = if !name.is_empty() && name_counts[name] == 1 {
            record.remove("name");
            module.add_value(graph, name)
        } else {
            record.set("name", tensor.get("name").cloned().unwrap_or("".into()));
            module.add_value(graph, format_smolstr!("tensor_{index}"))
        };
        describe(module, value, record, role).map_err(|error| error.within("tensor", name))?;
        values.push(Some(value));
    }

    let value = |&index: &i64| values.get(index as usize).copied().flatten();
    let required = |index: &i64| {
        value(index).ok_or_else(|| FormatError::malformed("an input or output names no tensor"))
    };
    for input in subgraph.ints("inputs") {
        module.define(required(input)?, Definition::Input(None));
    }
    for operator in operators {
        let spec = NodeSpec {
            operands: operator.ints("inputs").iter().map(value).collect(),
            results: operator.ints("outputs").iter().map(value).collect(),
            ..describe_operator(operator, codes.of(operator)?)
        };
        codes.0[operator.int("opcode_index") as usize].is_used = true;
        module.add_node(Place::End(graph), spec);
    }
    for output in subgraph.ints("outputs") {
        module.add_output(graph, required(output)?, Output::default());
    }

    module.rename_graph(graph, subgraph.text("name"));
    let mut rest = subgraph.without(&["tensors", "inputs", "outputs", "operators", "name"]);
    if !spare.is_empty() {
        rest.set("tensors", spare);
    }
    *module.graph_metadata_mut(graph) = rest;
    Ok(())
}

/// Gives a value its type, its metadata, and unless it is an input or a result, its definition.
fn describe(module: &mut Module, value: ValueId, mut record: Attributes, role: Role) -> Result<()> {
    let ty = take_type(&mut record, role == Role::Result)?;
    if role < Role::Input {
        let mut definition = take_definition(&mut record, &ty)?;
        if definition == Definition::Undefined && role == Role::ReadByCustom {
            record.set("is_variable", false);
            definition = Definition::Variable(None);
        }
        module.define(value, definition);
    }
    module.declare(value, Some(ty));
    *module.value_metadata_mut(value) = record;
    Ok(())
}

fn describe_operator(operator: &Attributes, code: &Code) -> NodeSpec {
    let mut metadata = operator.without(&["inputs", "outputs"]).with("version", code.version);
    if !code.is_repeated {
        metadata.remove("opcode_index");
    }
    let mut attributes = Attributes::new();
    if let Some((union, options)) = code.builtin.and_then(|builtin| builtin.options) {
        let (code_field, table_field) = union.field_names();
        match operator.get(table_field) {
            Some(Attribute::Record(fields)) if operator.int(code_field) == options.code => {
                attributes = fields.clone();
                metadata = metadata.without(&[code_field, table_field]);
            }
            // Runtimes pass over a table that is not the op's own.
            _ => metadata.set(code_field, operator.int(code_field)),
        }
    }
    NodeSpec { attributes, metadata, ..NodeSpec::new(code.op_name.clone()) }
}
