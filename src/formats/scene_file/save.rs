//! Writes a scene back into the text that it came from.

use std::fs;
use std::io::Write;
use std::path::Path;

use toml::Table;

use super::describe::describe_scene;
use super::document::MAX_BYTES;
use super::encoding::EncodedText;
use super::overrides::Overrides;
use super::relocate::relocate_paths;
use super::resolve::Assets;
use super::rewrite::rewrite_text;
use super::source::Source;
use crate::error::{Error, Result, ensure};
use crate::formats::input_files::InputFiles;
use crate::formats::paths::{is_same_file, make_absolute};
use crate::formats::write_atomically;
use crate::scene::Scene;

/// What a scene was loaded from, kept so that it can be saved with other settings.
pub struct SceneSource {
    source: Source,
    overrides: Overrides,
    assets: Assets,
    inputs: InputFiles,
    /// What was last written over the scene's own file.
    saved: Option<EncodedText>,
}

impl SceneSource {
    pub(super) fn new(source: Source, overrides: Overrides, assets: Assets, inputs: InputFiles) -> Self {
        let source = Source { path: source.path.as_deref().map(make_absolute), ..source };
        Self { source, overrides, assets, inputs, saved: None }
    }

    /// Whether `path` is the scene's own file, through links too.
    pub fn is_scene_file(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        self.source
            .path
            .as_ref()
            .is_some_and(|source_path| *source_path == make_absolute(path) || is_same_file(source_path, path))
    }

    /// Replaces the file at `path` with [`text`](Self::text), in the encoding of the scene's own file, or leaves it
    /// intact on failure. It rejects every other [input](InputFiles), and the scene's own file if that has been edited
    /// since, or if a style that the caller chose would erase its types.
    pub fn save(&mut self, scene: &Scene, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_source_file = self.is_scene_file(path);
        if !is_source_file {
            self.inputs.check_output(path)?;
        }
        let content = self.serialize_scene(scene, path)?;
        if is_source_file && let Ok(bytes) = fs::read(path) {
            if EncodedText::from_bytes(bytes).text != self.get_file_text() {
                return Err(Error::file(path, "it has been edited since it was loaded: save under another name"));
            }
            let has_types = |text: &str| text.parse::<Table>().is_ok_and(|root| root.contains_key("types"));
            if self.overrides.style.is_some() && has_types(&self.source.content.text) {
                return Err(Error::file(path, "--style would erase its types: save under another name"));
            }
        }
        write_atomically(path, |file| file.write_all(&content.bytes))?;
        self.saved = is_source_file.then_some(content).or(self.saved.take());
        Ok(())
    }

    /// A scene file that opens as `scene` from `path`. Only the values that differ are rewritten; all other text is
    /// kept. It fails, and names the fields, if `scene` has what no scene file can describe: reliefs, blocks, and
    /// heights or images that were not loaded from files.
    pub fn text(&self, scene: &Scene, path: impl AsRef<Path>) -> Result<String> {
        Ok(self.serialize_scene(scene, path.as_ref())?.text)
    }

    /// The text of the scene's own file, when it was last loaded or saved.
    pub(super) fn get_file_text(&self) -> &str {
        &self.saved.as_ref().unwrap_or(&self.source.content).text
    }

    fn serialize_scene(&self, scene: &Scene, path: &Path) -> Result<EncodedText> {
        let serialize = || {
            scene.validate()?;
            let mut root: Table = self.source.content.text.parse().expect("the text was parsed before it was loaded");
            self.overrides.apply_to_table(&mut root);
            describe_scene(&mut root, scene, &self.assets)?;
            relocate_paths(&mut root, &self.overrides, self.source.path.as_deref(), path)?;
            // A key of `[surface]` is removed only because a style displaces it, so it stays as a comment.
            let content = rewrite_text(&self.source.content, &root, "surface")
                .ok_or_else(|| Error::Invalid("the layout of the scene file's text cannot be edited".into()))?;
            let size = content.bytes.len() as u64;
            ensure!(size <= MAX_BYTES, "the scene takes {size} bytes, and a scene file has at most {MAX_BYTES}");
            Ok(content)
        };
        serialize().map_err(|cause: Error| Error::file(path, format_args!("cannot save: {cause}")))
    }
}
