//! Inferring one node from its description, whether or not it is in a graph yet.

use std::sync::Arc;

use itertools::Itertools;

use crate::attribute::Attributes;
use crate::diag::{Fault, Severity};
use crate::fault;
use crate::ir::{Import, OpName};
use crate::op::{
    Decode, Facts, Op, Operands, Registry, Signature, Surroundings, apply_rule, evaluate_small,
};
use crate::types::{Fact, Type};

/// All that inference needs to know of a node.
pub(crate) struct Site<'a> {
    pub op_name: &'a OpName,
    pub attributes: &'a Attributes,
    pub operands: Operands<'a>,
    /// For each result that is present, the type that the file states, or `Type::Unknown`.
    pub declared: &'a [Option<&'a Type>],
}

/// What inference makes of a node.
pub(crate) enum Outcome {
    /// It is valid: its op, and a fact for each result.
    Known(Arc<dyn Op>, Facts),
    /// There is no rule for it.
    Unknown,
    /// It is wrong.
    Faulty,
}

impl Site<'_> {
    /// Checks the node against its signature, decodes it and applies its rule. What is wrong, and
    /// what only deserves a warning, goes to `faults`.
    pub fn infer(
        &self,
        registry: &Registry,
        imports: &[Import],
        bodies: &mut dyn Surroundings,
        faults: &mut Vec<Fault>,
    ) -> Outcome {
        let (signature, version) = match find_signature(registry, imports, self.op_name) {
            Ok(found) => found,
            Err(fault) => {
                let is_error =
                    fault.as_ref().is_some_and(|fault| fault.code.severity() == Severity::Error);
                faults.extend(fault);
                return if is_error { Outcome::Faulty } else { Outcome::Unknown };
            }
        };
        let node = Decode {
            signature,
            version,
            attributes: self.attributes,
            operands: self.operands,
            declared: self.declared,
        };
        let earlier = faults.len();
        node.check_structure(faults);
        if faults.len() > earlier {
            return Outcome::Faulty;
        }
        let checked = node.check_operand_types().and_then(|()| node.decode()).and_then(|op| {
            let facts = self.apply(&*op, bodies, faults)?;
            node.check_result_types(&facts)?;
            Ok(Outcome::Known(op, facts))
        });
        checked.unwrap_or_else(|fault| {
            faults.push(fault);
            Outcome::Faulty
        })
    }

    pub fn apply(
        &self,
        op: &dyn Op,
        bodies: &mut dyn Surroundings,
        warnings: &mut Vec<Fault>,
    ) -> Result<Facts, Fault> {
        let mut facts = apply_rule(op, self.operands, self.declared.len(), bodies, warnings)?;
        evaluate_small(op, self.operands, &mut facts);
        Ok(facts)
    }
}

/// The signature of an op with the imported version, or else what there is to say about its absence.
fn find_signature<'r>(
    registry: &'r Registry,
    imports: &[Import],
    op: &OpName,
) -> Result<(&'r Signature, i64), Option<Fault>> {
    let unknown = || fault!(UnknownOp, "has no rule here, so it is carried through unchanged");
    let dialect = registry.dialect(&op.domain).ok_or_else(unknown)?;
    let names_dialect = |import: &&Import| {
        import.domain == op.domain || registry.is_alias(&import.domain, dialect.domain())
    };
    let Some(&Import { version, .. }) = imports.iter().rfind(names_dialect) else {
        return Err(Some(match dialect.domain() {
            "" => fault!(
                MissingImport,
                "is of the default domain, for which the model imports no opset"
            ),
            domain => fault!(
                BendsSpecification,
                "is of the domain {domain:?}, which the model does not import"
            ),
        }));
    };
    if let Some(signature) = dialect.signature(&op.name, version) {
        return Ok((signature, version));
    }
    // An opset outside the dialect's range gets one warning for the whole model.
    if !dialect.versions().contains(&version) {
        return Err(None);
    }
    let versions = dialect
        .signatures_of(&op.name)
        .flat_map(|signature| [*signature.versions.start(), *signature.versions.end()]);
    Err(Some(match versions.minmax().into_option() {
        None => unknown(),
        Some((first, _)) if version < first => {
            fault!(NotInOpset, "exists only from opset {first} on, but the model imports {version}")
        }
        Some(_) => {
            fault!(NotInOpset, "is no longer part of opset {version}, which the model imports")
        }
    }))
}

impl Outcome {
    /// The op and a fact for each of `declared`. An unknown op's results are as they were declared.
    pub fn into_parts(
        self,
        declared: impl ExactSizeIterator<Item = Fact>,
    ) -> (Option<Arc<dyn Op>>, Facts) {
        match self {
            Self::Known(op, facts) => (Some(op), facts),
            Self::Unknown => (None, declared.collect()),
            Self::Faulty => (None, Facts::from_elem(Fact::default(), declared.len())),
        }
    }
}
