//! Parsing modules, functions, graphs and nodes.

use std::borrow::Cow;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{Parser, Result, name_of};
use crate::attribute::Attributes;
use crate::diag::Position;
use crate::ir::{
    Definition, Function, GraphId, Import, Module, NodeSpec, OpName, Output, Place, ValueId,
};
use crate::tensor::Tensor;
use crate::text::VERSION;
use crate::text::lexer::Token;
use crate::types::Type;

/// A value as the text refers to it.
struct Reference<'t> {
    /// Its name, then any number that tells it from others of that name.
    key: Cow<'t, str>,
    name_len: usize,
}

/// What the text says about a value where it defines it.
struct Declaration<'t> {
    reference: Reference<'t>,
    ty: Option<Type>,
    metadata: Attributes,
}

impl<'t> Parser<'t, '_> {
    pub fn module(mut self) -> Result<Module> {
        self.header()?;
        let mut main = Some(self.module.main().id());
        while self.token != Token::End {
            match self.text() {
                "import" => {
                    self.advance();
                    let import = self.import()?;
                    self.module.imports_mut().push(import);
                }
                "!" if self.module.metadata().is_empty() => {
                    *self.module.metadata_mut() = self.metadata()?;
                }
                "graph" => {
                    let root = main.take().unwrap_or_else(|| self.module.add_root());
                    self.graph(root)?;
                }
                "function" => self.function()?,
                _ => return Err(self.expected("`import`, `graph` or `function`")),
            }
        }
        if main.is_some() {
            return Err(self.expected("a graph"));
        }
        for (value, name) in self.namesakes {
            self.module.rename(value, name);
        }
        self.module.keep_names();
        Ok(self.module)
    }

    fn header(&mut self) -> Result<()> {
        if !self.accept("rail") {
            return Err(self.expected(&format!("the header `rail {VERSION}`")));
        }
        let start = self.offset();
        match self.take("a version", |text| text.parse::<u32>().ok())? {
            VERSION => Ok(()),
            other => Err(self.error_at(
                start,
                format!(
                    "this is version {other} of the text form; only version {VERSION} is known"
                ),
            )),
        }
    }

    fn import(&mut self) -> Result<Import> {
        Ok(Import::new(self.name()?, self.integer()?))
    }

    fn op_name(&mut self) -> Result<OpName> {
        match self.token {
            Token::Word => Ok(self.advance().into()),
            Token::String => {
                let domain = self.name()?;
                self.expect(".")?;
                Ok(OpName::new(domain, self.name()?))
            }
            _ => Err(self.expected("the name of an op")),
        }
    }

    fn function(&mut self) -> Result<()> {
        self.expect("function")?;
        let name = self.op_name()?;
        let (mut parameters, mut defaults) = (Vec::new(), Vec::new());
        if self.accept("<") {
            self.items_until(">", |parser| {
                let name = SmolStr::from(parser.name()?);
                match parser.accept("=") {
                    true => defaults.push((name, parser.attribute(None)?)),
                    false => parameters.push(name),
                }
                Ok(())
            })?;
        }
        let (graph, defaults) = (self.module.add_graph(), defaults.into_iter().collect());
        self.signature_and_block(graph)?;
        self.module.functions_mut().push(Function { name, graph, parameters, defaults });
        Ok(())
    }

    pub(super) fn graph(&mut self, graph: GraphId) -> Result<()> {
        self.check_nesting("graphs", self.scopes.depth())?;
        self.expect("graph")?;
        if !self.sees("(") {
            let name = self.name()?;
            self.module.rename_graph(graph, name);
        }
        self.signature_and_block(graph)
    }

    fn signature_and_block(&mut self, graph: GraphId) -> Result<()> {
        self.scopes.enter(graph, 0);
        self.expect("(")?;
        self.items_until(")", |parser| parser.stateful(Definition::Input))?;
        self.expect("->")?;
        self.expect("(")?;
        let outputs =
            self.items_until(")", |parser| Ok((parser.position(), parser.declaration()?)))?;
        *self.module.graph_metadata_mut(graph) = self.metadata()?;
        self.block(graph)?;
        for (position, Declaration { reference, ty, metadata }) in outputs {
            let value = self.scopes.read(&mut self.module, &reference.key);
            self.module.add_output(
                graph,
                value,
                Output { declared: ty.unwrap_or_default(), metadata },
            );
            if self.module.value(value).annotation::<Position>().is_none() {
                self.module.annotate(value, position);
            }
        }
        self.scopes.leave(&mut self.module);
        Ok(())
    }

    fn block(&mut self, graph: GraphId) -> Result<()> {
        self.expect("{")?;
        let mut imports = None::<Vec<Import>>;
        while !self.accept("}") {
            if self.token == Token::Value || self.sees("_") || self.sees("(") {
                self.node(graph)?;
            } else if self.accept("const") {
                self.constant()?;
            } else if self.accept("var") {
                self.stateful(Definition::Variable)?;
            } else if self.accept("encoded") {
                let (position, declaration) = (self.position(), self.declaration()?);
                self.define(position, declaration, Definition::Encoded);
            } else if self.accept("import") {
                let import = if self.accept("none") { None } else { Some(self.import()?) };
                imports.get_or_insert_default().extend(import);
            } else {
                return Err(self.expected("a node, a constant or `}`"));
            }
        }
        if let Some(imports) = imports {
            self.module.set_graph_imports(graph, imports.into());
        }
        Ok(())
    }

    fn reference(&mut self) -> Result<Reference<'t>> {
        if self.token != Token::Value {
            return Err(self.expected("a value such as `%x`"));
        }
        let mut key = self.take("a name in UTF-8", |text| name_of(&text[1..]))?;
        let name_len = key.len();
        if self.accept("#") {
            key = format!("{key}\0{}", self.integer::<u32>()?).into();
        }
        Ok(Reference { key, name_len })
    }

    fn declaration(&mut self) -> Result<Declaration<'t>> {
        let reference = self.reference()?;
        let ty = self.accept(":").then(|| self.value_type()).transpose()?;
        Ok(Declaration { reference, ty, metadata: self.metadata()? })
    }

    fn declare(&mut self, Declaration { reference, ty, metadata }: Declaration) -> ValueId {
        let value = self.scopes.define(&mut self.module, &reference.key);
        if reference.name_len < reference.key.len() {
            self.namesakes.push((value, reference.key[..reference.name_len].into()));
        }
        self.module.declare(value, ty);
        *self.module.value_metadata_mut(value) = metadata;
        value
    }

    fn define(&mut self, position: Position, declaration: Declaration, definition: Definition) {
        let value = self.declare(declaration);
        self.module.define(value, definition);
        self.module.annotate(value, position);
    }

    /// The contents of a value, of its type unless they state their own.
    fn stored(&mut self, declaration: &Declaration) -> Result<Tensor> {
        match &declaration.ty {
            Some(ty) if !self.sees_tensor() => self.contents(ty),
            _ => self.tensor(),
        }
    }

    /// An input or a variable, with or without contents to start from.
    fn stateful(&mut self, definition: fn(Option<Tensor>) -> Definition) -> Result<()> {
        let (position, declaration) = (self.position(), self.declaration()?);
        let contents = self.accept("=").then(|| self.stored(&declaration)).transpose()?;
        self.define(position, declaration, definition(contents));
        Ok(())
    }

    fn constant(&mut self) -> Result<()> {
        let (position, mut declaration) = (self.position(), self.declaration()?);
        self.expect("=")?;
        let has_own_type = self.sees_tensor();
        let tensor = self.stored(&declaration)?;
        // A type that only shapes the contents declares nothing.
        declaration.ty.take_if(|ty| !has_own_type && ty.quantization().is_none());
        self.define(position, declaration, Definition::Constant(tensor));
        Ok(())
    }

    fn node(&mut self, graph: GraphId) -> Result<()> {
        let (position, results) = (self.position(), self.results()?);
        let mut spec = NodeSpec::new(self.op_name()?);
        self.expect("(")?;
        self.items_until(")", |parser| {
            let operand = (!parser.accept("_")).then(|| parser.reference()).transpose()?;
            spec.operands
                .push(operand.map(|read| parser.scopes.read(&mut parser.module, &read.key)));
            Ok(())
        })?;
        if self.sees("{") {
            spec.attributes = self.attributes(Some(&mut spec.bodies))?;
        }
        if self.accept("as") {
            spec.name = self.name()?.into();
        }
        spec.metadata = self.metadata()?;
        spec.results = results.into_iter().map(|result| Some(self.declare(result?))).collect();
        let node = self.module.add_node(Place::End(graph), spec);
        self.module.annotate(node, position);
        Ok(())
    }

    /// All that comes before a node's op.
    fn results(&mut self) -> Result<SmallVec<[Option<Declaration<'t>>; 1]>> {
        let mut results = SmallVec::new();
        if self.accept("(") {
            self.expect(")")?;
        } else {
            while results.is_empty() || self.accept(",") {
                results.push((!self.accept("_")).then(|| self.declaration()).transpose()?);
            }
        }
        self.expect("=")?;
        Ok(results)
    }
}
