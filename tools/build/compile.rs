//! GLSL to SPIR-V.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use shaderc::{
    CompilationArtifact, CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, SpirvVersion, TargetEnv,
};

use crate::Result;
use crate::numbering::Numbering;
use crate::reflect::Interface;

/// File extension, shaderc's name for the stage, and Vulkan's.
const STAGES: [(&str, ShaderKind, &str); 3] = [
    ("vert", ShaderKind::Vertex, "VERTEX"),
    ("frag", ShaderKind::Fragment, "FRAGMENT"),
    ("comp", ShaderKind::Compute, "COMPUTE"),
];

/// The text of every shader file, by its path below `shaders/`, which is also how `#include` names it.
pub struct Sources(pub BTreeMap<String, String>);

/// The stages whose files differ only in their extension.
#[derive(Default)]
pub struct Program {
    pub stages: Vec<Stage>,
    pub numbering: Numbering,
}

pub struct Stage {
    /// Its `vk::ShaderStageFlags`.
    pub flag: &'static str,
    pub spirv_path: PathBuf,
    pub interface: Interface,
}

impl Sources {
    pub fn read_directory(root: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(root) {
            let path = entry?.into_path();
            if path.extension().is_some_and(|found| found == "glsl" || STAGES.iter().any(|stage| found == stage.0)) {
                files.insert(path.strip_prefix(root)?.to_string_lossy().replace('\\', "/"), fs::read_to_string(&path)?);
            }
        }
        Ok(Self(files))
    }

    /// Each program by its path without the extension.
    pub fn compile_programs(&self, output_directory: &Path) -> Result<BTreeMap<String, Program>> {
        let (compiler, mut programs) = (Compiler::new()?, BTreeMap::<String, Program>::new());
        for (file, text) in &self.0 {
            if let Some(index) = text.lines().position(|line| !line.is_ascii()) {
                let cause = "keep to ASCII: glslang corrupts other characters in embedded source";
                return Err(format!("shaders/{file}:{}: {cause}", index + 1).into());
            }
            let (name, extension) = file.rsplit_once('.').expect("files are chosen by extension");
            let Some(&(_, kind, flag)) = STAGES.iter().find(|stage| stage.0 == extension) else { continue };
            let program = programs.entry(name.to_owned()).or_default();
            let words = self.compile_stage(&compiler, file, kind, &mut program.numbering)?;
            let spirv_path = output_directory.join(format!("{}.spv", file.replace('/', ".")));
            fs::write(&spirv_path, words.as_binary_u8())?;
            let interface =
                Interface::reflect(words.as_binary()).map_err(|cause| format!("shaders/{file}: {cause}"))?;
            program.stages.push(Stage { flag, spirv_path, interface });
        }
        Ok(programs)
    }

    fn compile_stage(
        &self,
        compiler: &Compiler,
        file: &str,
        kind: ShaderKind,
        numbering: &mut Numbering,
    ) -> Result<CompilationArtifact> {
        let text = numbering.assign_numbers(file, &self.0[file])?;
        let numbering = RefCell::new(numbering);
        let mut options = CompileOptions::new()?;
        options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
        options.set_target_spirv(SpirvVersion::V1_5);
        options.set_warnings_as_errors();
        // Drivers optimize anyway. Unoptimized SPIR-V keeps its source and names for RenderDoc.
        options.set_generate_debug_info();
        options.set_include_callback(|name, _, _, _| {
            let text = self.0.get(name).ok_or("no such file below shaders/")?;
            let content = numbering.borrow_mut().assign_numbers(name, text).map_err(|error| error.to_string())?;
            Ok(ResolvedInclude { resolved_name: format!("shaders/{name}"), content })
        });
        Ok(compiler.compile_into_spirv(&text, kind, &format!("shaders/{file}"), "main", Some(&options))?)
    }
}
