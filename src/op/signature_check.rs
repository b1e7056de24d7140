//! Holding a node against its signature.

use smallvec::SmallVec;

use super::port::is_variable;
use super::{Decode, Port, PortType};
use crate::attribute::{Attribute, AttributeKind};
use crate::diag::{Code, Fault};
use crate::dtype::DataType;
use crate::fault;
use crate::types::{Fact, Type};

impl Decode<'_> {
    /// Every fault in the node's counts of operands and results, and in its attributes.
    pub(crate) fn check_structure(&self, faults: &mut Vec<Fault>) {
        let (operands, results) = (self.signature.operands(), self.signature.results());
        // A variadic result may be left out, as long as the node has some.
        let is_spare =
            |at| at < self.result_count() && port_at(results, at).is_some_and(Port::is_variadic);
        let counted = [
            self.check_count(
                operands,
                self.operand_count(),
                &|at| self.has(at),
                Code::OperandCount,
                "operand",
            ),
            self.check_count(
                results,
                self.result_count(),
                &|at| self.has_result(at) || is_spare(at),
                Code::ResultCount,
                "result",
            ),
        ];
        faults.extend(counted.into_iter().filter_map(Result::err));
        for (position, (name, value)) in self.attributes.iter().enumerate() {
            faults.extend(self.check_attribute(position, name, value).err());
        }
        for spec in &self.signature.attributes {
            if spec.is_required
                && spec.versions.contains(&self.version)
                && self.attributes.get(spec.name).is_none()
            {
                faults.push(fault!(MissingAttribute, "needs the attribute `{}`", spec.name));
            }
        }
    }

    /// The ports that exist in the node's version. Later versions only ever add at the end.
    fn current<'p>(&self, ports: &'p [Port]) -> &'p [Port] {
        &ports[..ports.iter().take_while(|port| port.since <= self.version).count()]
    }

    fn check_count(
        &self,
        ports: &[Port],
        count: usize,
        is_present: &dyn Fn(usize) -> bool,
        code: Code,
        noun: &str,
    ) -> Result<(), Fault> {
        let ports = self.current(ports);
        if let Some(last) = (0..count).rfind(|&position| is_present(position))
            && port_at(ports, last).is_none()
        {
            let (most, plural) = (ports.len(), if ports.len() == 1 { "" } else { "s" });
            return Err(Fault::new(
                code,
                format!("has at most {most} {noun}{plural}, but is given {}", last + 1),
            ));
        }
        let is_missing = |&position: &usize| {
            port_at(ports, position).is_some_and(Port::is_required) && !is_present(position)
        };
        match (0..count.max(ports.len()))
            .find(is_missing)
            .and_then(|position| port_at(ports, position))
        {
            Some(port) => Err(Fault::new(code, format!("needs the {noun} `{}`", port.name))),
            None => Ok(()),
        }
    }

    fn check_attribute(&self, position: usize, name: &str, value: &Attribute) -> Result<(), Fault> {
        let Some(spec) = self.signature.attribute(name, self.version) else {
            // Runtimes leave names that begin with two underscores to tools.
            if self.signature.is_open || name.starts_with("__") {
                return Ok(());
            }
            return Err(fault!(
                UnknownAttribute,
                "has no attribute `{name}` in opset {}",
                self.version
            ));
        };
        if self.attributes.iter().take(position).any(|(earlier, _)| earlier == name) {
            return Err(fault!(UnknownAttribute, "is given the attribute `{name}` twice"));
        }
        if value.kind() != Some(spec.kind) || matches!(value, Attribute::Reference(..)) {
            let article = match spec.kind {
                AttributeKind::Int => "an ",
                kind if kind.to_string().ends_with('s') => "",
                _ => "a ",
            };
            return Err(fault!(
                AttributeType,
                "needs {article}{} for `{name}`, but gets {value}",
                spec.kind
            ));
        }
        Ok(())
    }

    /// The first operand whose kind or dtype the signature does not allow.
    pub(crate) fn check_operand_types(&self) -> Result<(), Fault> {
        let ports = self.current(self.signature.operands());
        let mut bound: SmallVec<[(&str, DataType, usize); 3]> = SmallVec::new();
        for position in self.present() {
            let (Some(port), Ok(ty)) = (port_at(ports, position), self.ty(position)) else {
                continue;
            };
            let checked =
                self.check_type(port, ty, "take").map_err(|fault| fault.operand(position))?;
            let Some((class, dtype)) = checked.filter(|(class, _)| is_variable(class)) else {
                continue;
            };
            match bound.iter().find(|(name, ..)| *name == class) {
                Some(&(_, first, at)) if first != dtype => {
                    let fault = fault!(
                        DtypeMismatch,
                        "needs operands of one dtype, but gets {first} and {dtype}"
                    );
                    return Err(fault.operand(at).operand(position));
                }
                Some(_) => {}
                None => bound.push((class, dtype, position)),
            }
        }
        Ok(())
    }

    /// The first result whose dtype the signature does not allow.
    pub(crate) fn check_result_types(&self, results: &[Fact]) -> Result<(), Fault> {
        let ports = self.current(self.signature.results());
        for (position, result) in
            results.iter().enumerate().filter(|(position, _)| self.has_result(*position))
        {
            if let Some(port) = port_at(ports, position) {
                self.check_type(port, &result.ty, "give")?;
            }
        }
        Ok(())
    }

    /// The port's type name and the dtype that `ty` gives it, if known.
    fn check_type(
        &self,
        port: &Port,
        ty: &Type,
        verb: &str,
    ) -> Result<Option<(&'static str, DataType)>, Fault> {
        let (class, dtype) = match (port.ty, ty) {
            (PortType::Any, _) | (_, Type::Unknown) => return Ok(None),
            (PortType::Tensor(class), Type::Tensor(tensor)) => (class, tensor.dtype),
            (PortType::Sequence(class), Type::Sequence(element)) => (class, element.dtype()),
            (PortType::Tensor(_), _) => {
                return Err(fault!(WrongKind, "needs a tensor for `{}`, but gets {ty}", port.name));
            }
            (PortType::Sequence(_), _) => {
                return Err(fault!(
                    WrongKind,
                    "needs a sequence for `{}`, but gets {ty}",
                    port.name
                ));
            }
        };
        let allowed = self.signature.allowed(class, self.version);
        match dtype {
            Some(dtype) if !allowed.contains(dtype) => Err(fault!(
                DtypeNotAllowed,
                "does not {verb} {dtype} for `{}`, only {allowed}",
                port.name
            )),
            _ => Ok(dtype.map(|dtype| (class, dtype))),
        }
    }
}

fn port_at(ports: &[Port], position: usize) -> Option<&Port> {
    ports.get(position).or(ports.last().filter(|last| last.is_variadic()))
}
