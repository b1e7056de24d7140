//! Building a graph whose every node is checked and typed as it is wired.

use smallvec::SmallVec;

use crate::attribute::Attributes;
use crate::diag::{Code, Diagnostic, Severity};
use crate::dialect::{onnx, registry_of};
use crate::infer::{drafts, infer, infer_added_node, infer_added_value};
use crate::ir::{GraphId, Import, Module, NodeSpec, OpName, Output, Place, Value, ValueId};
use crate::op::{Argument, Op, Operands, Registry};
use crate::tensor::Tensor;
use crate::types::Type;
use crate::verify::describe;

/// A node was refused, and the graph is as it was before.
pub type Built<T> = Result<T, Box<Diagnostic>>;

/// Builds a module node by node.
///
/// ```
/// use railgraph::ops::{MatMul, Unary};
/// use railgraph::prelude::*;
///
/// let mut graph = Builder::onnx(18);
/// let x = graph.input("x", Type::tensor(DataType::FLOAT32, [Dim::named("batch"), 4.into()]));
/// let weight = graph.constant("weight", Tensor::zeros(DataType::FLOAT32, [4, 2])?);
/// let product = graph.op("product", MatMul, [x, weight])?;
/// assert_eq!(graph.value(product).ty().to_string(), "f32[batch,2]");
/// assert!(graph.op("mistake", MatMul, [product, weight]).is_err());
///
/// let y = graph.op("y", Unary::Relu, [product])?;
/// assert_eq!(graph.finish([y]).node_count(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    module: Module,
    graph: GraphId,
}

impl Builder {
    /// Starts a model in the default domain of ONNX.
    pub fn onnx(opset: i64) -> Self {
        Self::new([Import::new(onnx::DOMAIN, opset)])
    }

    /// Starts a model in the dialects of `imports`.
    pub fn new(imports: impl IntoIterator<Item = Import>) -> Self {
        let module = Module::new(imports);
        Self { graph: module.main().id(), module }
    }

    /// Reads nodes with the dialects of `registry`, in place of the standard ones.
    pub fn with_registry(mut self, registry: Registry) -> Self {
        self.module.set_registry(registry);
        self
    }

    /// A value that has been added, with its inferred type.
    pub fn value(&self, id: ValueId) -> Value<'_> {
        self.module.value(id)
    }

    /// Adds an input.
    pub fn input(&mut self, name: &str, ty: Type) -> ValueId {
        let input = self.module.add_input(self.graph, name, ty);
        infer_added_value(&mut self.module, input);
        input
    }

    /// Adds a constant.
    pub fn constant(&mut self, name: &str, tensor: Tensor) -> ValueId {
        self.module.add_constant(self.graph, name, tensor)
    }

    /// Adds a node for `op`, as an imported dialect spells it, with one result called `name`.
    pub fn op(
        &mut self,
        name: &str,
        op: impl Op,
        operands: impl IntoIterator<Item = impl Into<Option<ValueId>>>,
    ) -> Built<ValueId> {
        let operands: SmallVec<[Option<ValueId>; 4]> =
            operands.into_iter().map(Into::into).collect();
        let facts: Vec<_> =
            operands.iter().map(|operand| operand.map(|id| self.value(id).fact())).collect();
        let mut candidates =
            drafts(registry_of(&self.module), self.module.imports(), &op, Operands::new(&facts), 1)
                .into_iter();
        let unspellable = || {
            Diagnostic::new(Code::NotInOpset, format!("no imported dialect has a node for {op:?}"))
        };
        let (op_name, draft) = candidates.next().ok_or_else(unspellable)?;
        let operand = |argument| match argument {
            Argument::Absent => None,
            Argument::Given(position) => operands.get(position).copied().flatten(),
            Argument::Constant(tensor) => Some(self.constant("", tensor)),
        };
        let spec = NodeSpec {
            op_name,
            attributes: draft.attributes,
            operands: draft.operands.into_iter().map(operand).collect(),
            ..NodeSpec::default()
        };
        Ok(self.add(&[name], spec, draft.declared)?[0])
    }

    /// Adds a node as a file would spell it, such as `"Conv"` or `"com.microsoft.FastGelu"`, with
    /// a result for each of `names`.
    pub fn node(
        &mut self,
        names: &[&str],
        op: impl Into<OpName>,
        operands: &[ValueId],
        attributes: Attributes,
    ) -> Built<Vec<ValueId>> {
        self.node_with_bodies(names, op, operands, attributes, &[])
    }

    /// Like [`node`](Self::node), where attributes name `bodies` by their
    /// [`BodyIndex`](crate::attribute::BodyIndex).
    pub fn node_with_bodies(
        &mut self,
        names: &[&str],
        op: impl Into<OpName>,
        operands: &[ValueId],
        attributes: Attributes,
        bodies: &[GraphId],
    ) -> Built<Vec<ValueId>> {
        let operands = operands.iter().copied().map(Some).collect();
        self.add(
            names,
            NodeSpec { attributes, operands, bodies: bodies.into(), ..NodeSpec::new(op) },
            None,
        )
    }

    /// Builds a body. Within `build`, inputs and nodes go into it, and it may read any value so
    /// far. `build` gives its outputs.
    pub fn body(&mut self, build: impl FnOnce(&mut Self) -> Built<Vec<ValueId>>) -> Built<GraphId> {
        let body = self.module.add_graph();
        let outer = std::mem::replace(&mut self.graph, body);
        let outputs = build(self);
        self.graph = outer;
        outputs?
            .into_iter()
            .for_each(|output| self.module.add_output(body, output, Output::default()));
        Ok(body)
    }

    fn add(
        &mut self,
        names: &[&str],
        spec: NodeSpec,
        declared: Option<Type>,
    ) -> Built<Vec<ValueId>> {
        let results: Vec<ValueId> =
            names.iter().map(|name| self.module.add_value(self.graph, *name)).collect();
        results.iter().for_each(|&result| self.module.declare(result, declared.clone()));
        let node = self.module.add_node(
            Place::End(self.graph),
            NodeSpec { results: results.iter().copied().map(Some).collect(), ..spec },
        );
        let findings = infer_added_node(&mut self.module, node);
        let Some(error) = findings.iter().find(|finding| finding.severity == Severity::Error)
        else {
            return Ok(results);
        };
        let diagnostic = describe(self.module.node(error.node), &error.fault);
        self.module.erase_node(node);
        Err(diagnostic.into())
    }

    /// The module with these outputs, inferred, and with every value named.
    pub fn finish(mut self, outputs: impl IntoIterator<Item = ValueId>) -> Module {
        outputs
            .into_iter()
            .for_each(|output| self.module.add_output(self.graph, output, Output::default()));
        self.module.assign_names();
        infer(&mut self.module);
        self.module
    }
}
