//! What a caller sets in place of a scene file's own values before loading it.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::diff::{get_or_insert_table, patch_table, serialize_table};
use super::document::{Document, VERSION};
use crate::formats::elevation::ReadOptions;
use crate::formats::paths::make_absolute;
use crate::scene::surface::Style;

/// Paths are absolute, and stay out of TOML until a save has made them relative, since they need not be UTF-8.
pub struct Overrides {
    /// The elevation files of a scene that has no scene file.
    pub files: Option<Vec<PathBuf>>,
    read: Option<ReadOptions>,
    height_scale: Option<f64>,
    pub style: Option<Style>,
    pub texture: Option<PathBuf>,
}

impl Overrides {
    pub fn new(
        files: Option<&[PathBuf]>,
        read: Option<ReadOptions>,
        height_scale: Option<f64>,
        style: Option<Style>,
        texture: Option<&Path>,
    ) -> Self {
        let files = files.map(|paths| paths.iter().map(|path| make_absolute(path)).collect());
        Self { files, read, height_scale, style, texture: texture.map(make_absolute) }
    }

    /// The document to load.
    pub fn apply_to_document(&self, document: &Document) -> Document {
        let mut document = document.clone();
        if let Some(table) = &mut document.heightfield {
            // Exaggerating the built-in mountains must not leave the camera under the terrain.
            if let Some(scale) = self.height_scale.filter(|_| table.builtin.is_some()) {
                let camera_scale = (scale / table.height_scale.unwrap_or(1.0).max(1e-6)).max(1.0);
                let camera = &mut document.camera;
                camera.eye.iter_mut().chain(&mut camera.target).for_each(|point| point.y *= camera_scale);
            }
            table.height_scale = self.height_scale;
        }
        let surface = &mut document.surface;
        if let Some(style) = self.style {
            document.types.clear();
            (surface.style, surface.texture) = (Some(style), None);
            if style != Style::Map {
                (surface.colors, surface.contour_interval) = (None, None);
            }
        }
        surface.texture = self.texture.clone().or(surface.texture.take());
        document
    }

    /// The values to save, before the scene's own are compared with them. The height scale is one of those.
    pub fn apply_to_table(&self, root: &mut Table) {
        root.entry("version").or_insert(VERSION.into());
        if self.files.is_some() {
            get_or_insert_table(root, "heightfield").insert("files".into(), Value::Array(Vec::new()));
        }
        if let Some(read) = &self.read {
            let table = get_or_insert_table(get_or_insert_table(root, "heightfield"), "read");
            let written: ReadOptions = table.clone().try_into().unwrap_or_default();
            patch_table(table, &serialize_table(&written), &serialize_table(read));
        }
        if let Some(style) = self.style {
            root.remove("types");
            set_style(root, style);
        }
        if let Some(path) = &self.texture {
            get_or_insert_table(root, "surface").insert("texture".into(), path.to_string_lossy().as_ref().into());
        }
    }
}

/// Sets `surface.style`, and removes the keys that would hide it or that it does not take.
pub fn set_style(root: &mut Table, style: Style) {
    let surface = get_or_insert_table(root, "surface");
    surface.insert("style".into(), Value::try_from(style).expect("a style is a string"));
    surface.retain(|key, _| match key {
        "texture" => false,
        "colors" | "contour_interval" => style == Style::Map,
        _ => true,
    });
}
