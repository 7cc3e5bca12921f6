//! Rewrites a scene file's paths so that they hold from the directory that it is saved in.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::overrides::Overrides;
use crate::error::{Error, Result};
use crate::formats::paths::{get_parent_directory, is_same_file, make_absolute, resolve_symlinks};
use crate::formats::resolve_relative_path;

/// `root` has the paths of the scene file at `source_path`, and is to be saved at `output_path`.
pub fn relocate_paths(
    root: &mut Table,
    overrides: &Overrides,
    source_path: Option<&Path>,
    output_path: &Path,
) -> Result<()> {
    let output_directory = make_absolute(get_parent_directory(output_path));
    // A file behind a link to another directory can be opened from either, so only absolute paths hold.
    let target_path = resolve_symlinks(output_path);
    let is_linked = target_path != output_path && !is_same_file(get_parent_directory(&target_path), &output_directory);
    let format_value = |path: &Path| format_path(path, (!is_linked).then_some(&output_directory));

    if let Some(source_path) = source_path {
        let source_directory = get_parent_directory(source_path);
        let is_same_directory =
            make_absolute(source_directory) == output_directory || is_same_file(source_directory, &output_directory);
        if !is_same_directory || is_linked && source_path.file_name() != output_path.file_name() {
            for value in list_path_values(root) {
                if let Some(path) = value.as_str().map(Path::new).filter(|path| path.is_relative()) {
                    *value = format_value(&resolve_relative_path(source_directory, path))?;
                }
            }
        }
    }
    if let Some(paths) = &overrides.files {
        root["heightfield"]["files"] =
            Value::Array(paths.iter().map(|path| format_value(path)).collect::<Result<_>>()?);
    }
    let texture = root.get_mut("surface").and_then(|surface| surface.get_mut("texture"));
    if let Some((value, path)) = texture.zip(overrides.texture.as_ref()) {
        *value = format_value(path)?;
    }
    Ok(())
}

fn list_path_values(root: &mut Table) -> Vec<&mut Value> {
    let mut values = Vec::new();
    for (key, value) in root.iter_mut() {
        match key.as_str() {
            "heightfield" => values.extend(value.get_mut("files").and_then(Value::as_array_mut).into_iter().flatten()),
            "surface" => values.extend(value.get_mut("texture")),
            "materials" => {
                let entries = value.as_array_mut().into_iter().flatten();
                let map_tables = entries.filter_map(|entry| entry.get_mut("maps")?.as_table_mut());
                values.extend(map_tables.flat_map(|maps| maps.iter_mut().map(|(_, path)| path)));
            }
            _ => {}
        }
    }
    values
}

/// Relative if `path` is under `base_directory`, so that the directory can be moved. A link keeps its own name, which
/// decides its format and its sidecars.
fn format_path(path: &Path, base_directory: Option<&PathBuf>) -> Result<Value> {
    let absolute = make_absolute(path);
    let in_real_directory = || Some(get_parent_directory(&absolute).canonicalize().ok()?.join(absolute.file_name()?));
    let make_relative = |base: &PathBuf| match absolute.strip_prefix(base) {
        Ok(relative) => Some(relative.to_owned()),
        Err(_) => Some(in_real_directory()?.strip_prefix(base.canonicalize().ok()?).ok()?.to_owned()),
    };
    let result = base_directory.and_then(make_relative).unwrap_or_else(|| absolute.clone());
    match result.to_str() {
        Some("") => Ok(".".into()),
        Some(text) => Ok(text.into()),
        None => {
            Err(Error::Invalid(format!("the path {} is not UTF-8, which TOML requires: rename it", path.display())))
        }
    }
}
