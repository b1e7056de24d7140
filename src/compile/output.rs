//! Writing a compiled model and its plan into a folder.

use std::fs;
use std::path::Path;

use super::{CompileError, Compiled};
use crate::format::{self, Format, Staging};
use crate::ir::Module;
use crate::render;

impl Compiled {
    /// Stages `model.onnx` (or the ending of its format), `plan.json`, `plan.h` and, with the
    /// `pictures` feature, `report.html` in `folder`, which is made if need be. Nothing is in place
    /// until the staging is committed.
    pub fn stage(&self, module: &Module, folder: &Path) -> Result<Staging, CompileError> {
        let model = folder.join("model").with_extension(Format::native_to(module).extension());
        let [plan, header, report] =
            ["plan.json", "plan.h", "report.html"].map(|name| folder.join(name));
        if let Some(source) = [&model, &plan, &header, &report]
            .into_iter()
            .find(|path| format::is_source_of(module, path))
        {
            return Err(CompileError::WouldReplaceSource(source.clone()));
        }
        fs::create_dir_all(folder)
            .map_err(|cause| CompileError::Folder { path: folder.to_owned(), cause })?;
        let stage_model_and_plan = || -> Result<Staging, CompileError> {
            let mut staging = Staging::new();
            staging.add_model(module, model)?;
            staging
                .add_file(plan, |output| render::plan_json::write(module, &self.plan, output))?;
            staging
                .add_file(header, |output| render::c_header::write(module, &self.plan, output))?;
            Ok(staging)
        };
        #[cfg(not(feature = "pictures"))]
        return stage_model_and_plan();
        // The report is drawn while the weights are copied.
        #[cfg(feature = "pictures")]
        std::thread::scope(|scope| {
            let drawing = scope.spawn(|| self.report(module));
            let mut staging = stage_model_and_plan()?;
            let page = drawing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            staging.add_file(report, |output| output.write_all(&page?))?;
            Ok(staging)
        })
    }

    #[cfg(feature = "pictures")]
    fn report(&self, module: &Module) -> std::io::Result<Vec<u8>> {
        let (before, passes) = (&self.before, &self.optimized.passes);
        let untiled = self.tiled.as_ref().map(|tiled| tiled.before.arena_bytes);
        let mut page = Vec::new();
        render::picture::write_report(before, passes, untiled, module, &self.plan, &mut page)?;
        Ok(page)
    }
}
