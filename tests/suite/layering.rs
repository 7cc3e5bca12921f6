//! Dependencies run one way.

use std::fs;
use std::path::Path;

/// Each may import only from those before it.
const LAYERS: [&str; 11] =
    ["error", "picture", "scene", "settings", "formats", "gpu", "shaders", "frame", "passes", "terrain", "renderer"];

/// The absolute module path of each `crate::` and `super::` path in `text`, the source of `module`.
fn list_imports(module: &[&str], text: &str) -> Vec<Vec<String>> {
    let (mut scope, mut imports) = (module.to_vec(), Vec::new());
    for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
        // rustfmt puts the braces of an inline module in the first column.
        match line.strip_prefix("mod ").and_then(|rest| rest.strip_suffix(" {")) {
            Some(name) => scope.push(name),
            None if line == "}" => scope.truncate(module.len()),
            None => {}
        }
        for path in line.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)) {
            let segments: Vec<_> = path.split("::").collect();
            let (base, rest) = match segments.iter().take_while(|segment| **segment == "super").count() {
                _ if segments.len() == 1 => continue,
                0 if segments[0] == "crate" => (&[][..], &segments[1..]),
                0 => continue,
                count => (&scope[..scope.len() - count], &segments[count..]),
            };
            imports.push(base.iter().chain(rest).map(|segment| (*segment).to_owned()).collect());
        }
    }
    imports
}

/// `path` is relative to `src`.
fn find_violations(path: &Path, text: &str) -> Vec<String> {
    let stem = path.with_extension("");
    let module: Vec<_> = stem.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
    let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let mut violations = Vec::new();
    if module[0] != "gpu" && code.any(|line| line.contains("unsafe ") || line.contains("ash::vk")) {
        violations.push(format!("{path:?} uses Vulkan or `unsafe` outside the gpu layer"));
    }
    // The program and the exhibit use only the public API.
    if matches!(module[0], "bin" | "exhibit" | "lib") {
        return violations;
    }
    let rank = LAYERS.iter().position(|layer| *layer == module[0]).expect("every top-level module is a layer");
    for import in list_imports(&module, text) {
        let is_other_pass = module[0] == "passes"
            && import[0] == "passes"
            && import.get(1).map(|name| &**name) != module.get(1).copied();
        if is_other_pass || !LAYERS[..=rank].contains(&&*import[0]) {
            violations.push(format!("{path:?} imports {}", import.join("::")));
        }
    }
    violations
}

#[test]
fn each_layer_imports_only_from_below() {
    let entries = walkdir::WalkDir::new("src").into_iter().map(Result::unwrap);
    let paths: Vec<_> = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect();
    let check_file =
        |path: &Path| find_violations(path.strip_prefix("src").unwrap(), &fs::read_to_string(path).unwrap());
    let violations: Vec<_> = paths.iter().flat_map(|path| check_file(path)).collect();
    assert!(paths.len() > 100 && violations.is_empty(), "{violations:#?}");
}

#[test]
fn layering_check_sees_through_relative_paths_and_test_modules() {
    for (path, text, expected_count) in [
        ("scene/sky.rs", "use super::light::Sun;", 0),
        ("scene/sky.rs", "use super::super::gpu::Image;", 1),
        ("scene/mod.rs", "use super::{gpu, frame};", 1),
        ("scene/mod.rs", "mod tests {\n    use super::Scene;\n}\nuse super::gpu;", 1),
        ("scene/sky.rs", "#[cfg(test)]\nmod tests {\n    use crate::Renderer;\n}", 1),
        ("passes/post/bloom.rs", "use super::exposure;", 0),
        ("passes/taa.rs", "use super::resolve;", 1),
        ("terrain/grid.rs", "let value = unsafe { read() };", 1),
    ] {
        assert_eq!(find_violations(Path::new(path), text).len(), expected_count, "{path}: {text}");
    }
}
