//! Verifying and simplifying a model.

use super::{CompileError, Options};
use crate::compare::{Comparison, compare};
use crate::diag::Report;
use crate::infer::{FixedDim, infer};
use crate::ir::Module;
use crate::ops::Constant;
use crate::passes::{self, tidying};
use crate::rewrite::{Listener, PassStatistics, Phase};
use crate::verify::verify;
use crate::{dialect, format};

/// Which of the [standard passes](passes::standard) to run, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PassChoice {
    /// Only these, or all if there are none.
    pub only: Vec<String>,
    /// Not these.
    pub skip: Vec<String>,
}

impl PassChoice {
    fn phase(&self) -> Result<Phase, CompileError> {
        let mut phase = passes::standard();
        if let Some(name) = self
            .only
            .iter()
            .chain(&self.skip)
            .find(|name| phase.passes().all(|pass| pass.name() != *name))
        {
            return Err(CompileError::NoSuchPass(name.clone()));
        }
        let lists = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
        phase.retain(|name| {
            (self.only.is_empty() || lists(&self.only, name)) && !lists(&self.skip, name)
        });
        Ok(phase)
    }
}

/// What [`optimize`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The dims that it made numbers.
    pub fixed_dims: Vec<FixedDim>,
    /// What the verifier had to say about the source.
    pub warnings: Report,
    /// The nodes of the source, without those that only hold a constant.
    pub nodes_before: usize,
    /// The same for the result.
    pub nodes_after: usize,
    /// The bytes of the source's weights.
    pub weight_bytes_before: u64,
    /// The same for the result.
    pub weight_bytes_after: u64,
    /// Why the graph was left as it is, if it had to be.
    pub pinned: Option<String>,
    /// What each pass did.
    pub passes: Vec<PassStatistics>,
    /// How the results compare, if that was asked for.
    pub comparison: Option<Comparison>,
}

impl Optimized {
    /// Takes in rewrites that came after the passes.
    pub(super) fn recount(&mut self, module: &Module) {
        (self.nodes_after, self.weight_bytes_after) =
            (computing_nodes(module), module.stored_bytes());
    }
}

/// Fixes the sizes of `module`, verifies it, and simplifies it. Its inputs, outputs and metadata
/// stay as they are. After an error the module is not to be used.
pub fn optimize(
    module: &mut Module,
    options: &Options,
    mut listener: Option<&mut dyn Listener>,
) -> Result<Optimized, CompileError> {
    let verified = fix_and_verify(module, options, &mut listener)?;
    let (optimized, source) = rewrite(module, verified, options, &mut listener)?;
    let comparison = expect_agreement(source, module, options, &mut listener)?;
    Ok(Optimized { comparison, ..optimized })
}

pub(super) fn announce(listener: &mut Option<&mut dyn Listener>, stage: &'static str) {
    listener.iter_mut().for_each(|listener| listener.starting(stage));
}

pub(super) fn expect_agreement(
    source: Option<Module>,
    result: &Module,
    options: &Options,
    listener: &mut Option<&mut dyn Listener>,
) -> Result<Option<Comparison>, CompileError> {
    let Some((source, options)) = source.zip(options.comparison.as_ref()) else { return Ok(None) };
    announce(listener, "comparing");
    match compare(&source, result, options)? {
        comparison if comparison.agrees() => Ok(Some(comparison)),
        comparison => Err(CompileError::Differs(comparison)),
    }
}

/// What is settled about a valid source before it is rewritten.
pub(super) struct Verified {
    phase: Phase,
    pinned: Option<String>,
    fixed_dims: Vec<FixedDim>,
    warnings: Report,
}

pub(super) fn fix_and_verify(
    module: &mut Module,
    options: &Options,
    listener: &mut Option<&mut dyn Listener>,
) -> Result<Verified, CompileError> {
    let mut phase = options.passes.phase()?;
    phase.settings = options.rewriting.clone();
    let pinned = format::tflite::why_pinned(module);
    phase.retain(|_| pinned.is_none());
    let fixed_dims = options.sizes.apply(module)?;
    announce(listener, "verifying");
    let warnings = verify(module).into_result()?;
    Ok(Verified { phase, pinned, fixed_dims, warnings })
}

/// Also gives the source, with its sizes fixed, if it is to be compared with.
pub(super) fn rewrite(
    module: &mut Module,
    Verified { mut phase, pinned, fixed_dims, warnings }: Verified,
    options: &Options,
    listener: &mut Option<&mut dyn Listener>,
) -> Result<(Optimized, Option<Module>), CompileError> {
    let (nodes_before, weight_bytes_before) = (computing_nodes(module), module.stored_bytes());
    let source = options.comparison.is_some().then(|| module.clone());
    if let Some(opset) = options.opset {
        upgrade(module, opset)?;
    }
    let passes = phase.run_with(module, listener.as_deref_mut().map(|listener| listener as _))?;

    tidying::drop_unused_functions(module);
    if !warnings.diagnostics.is_empty() || !fixed_dims.is_empty() {
        tidying::correct_stale_types(module);
        infer(module);
    }
    if !fixed_dims.is_empty() {
        tidying::state_output_sizes(module);
    }
    let (nodes_after, weight_bytes_after) = (computing_nodes(module), module.stored_bytes());
    Ok((
        Optimized {
            fixed_dims,
            warnings,
            nodes_before,
            nodes_after,
            weight_bytes_before,
            weight_bytes_after,
            pinned,
            passes,
            comparison: None,
        },
        source,
    ))
}

fn upgrade(module: &mut Module, opset: i64) -> Result<(), CompileError> {
    if !module.functions().is_empty() {
        passes::inlining().run(module)?;
        tidying::drop_unused_functions(module);
    }
    passes::upgrade(module, dialect::onnx::DOMAIN, opset)?;
    format::onnx::raise_ir_version(module);
    Ok(())
}

fn computing_nodes(module: &Module) -> usize {
    module
        .stored_graphs()
        .into_iter()
        .flat_map(|graph| graph.nodes())
        .filter(|node| node.view::<Constant>().is_none())
        .count()
}
