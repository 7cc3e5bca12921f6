//! The scene that the window has open: where it came from, and what of it is saved.

use std::path::Path;
use std::sync::Arc;

use cuesta::{Camera, Error, LoadedScene, Result, Scene, SceneSource};

use super::watcher::InputSnapshot;
use crate::draw_options::has_extension;
use crate::scene_options::SceneArgs;

/// The default value represents no scene, until the first load has finished.
#[derive(Default)]
pub struct OpenScene {
    pub args: SceneArgs,
    pub loaded: LoadedScene,
    pub inputs: Arc<InputSnapshot>,
    /// The scene when it last had no unsaved changes.
    saved_scene: Scene,
}

impl OpenScene {
    pub fn new(args: SceneArgs, loaded: LoadedScene, inputs: Arc<InputSnapshot>) -> Self {
        Self { args, saved_scene: loaded.scene.clone(), loaded, inputs }
    }

    /// The first of the paths or the name that it was opened by.
    pub fn get_path(&self) -> Option<&Path> {
        self.args.scene.first().map(AsRef::as_ref)
    }

    /// The scene to show after a reload, where `scene` was shown for `previous`.
    pub fn merge_changes(&mut self, previous: &Self, scene: &Scene) -> Result<Scene> {
        let merged = self.loaded.merge_changes(&previous.loaded, scene)?;
        if !previous.has_unsaved_changes(scene) {
            self.saved_scene = merged.clone();
        }
        Ok(merged)
    }

    /// Moving the camera is no change, and nor is anything in a scene that cannot be saved.
    pub fn has_unsaved_changes(&self, scene: &Scene) -> bool {
        let camera = Camera { fov: scene.camera.fov, ..self.saved_scene.camera };
        self.loaded.source.is_some() && Scene { camera, ..scene.clone() } != self.saved_scene
    }

    pub fn get_source(&mut self) -> Result<&mut SceneSource> {
        let make_error = || Error::Invalid("the exhibit and --preview have no scene file to save".into());
        self.loaded.source.as_mut().ok_or_else(make_error)
    }

    pub fn save_scene(&mut self, scene: &Scene, path: &Path) -> Result<()> {
        // An input gets the more specific error of `SceneSource::save`.
        if !has_extension(path, "toml") && !self.inputs.files.contains(path) {
            return Err(Error::File { path: path.into(), cause: "a scene file's name must end in .toml".into() });
        }
        let source = self.get_source()?;
        source.save(scene, path)?;
        if source.is_scene_file(path) {
            // The file now holds the options and the changes, so its reload must apply neither over later ones.
            self.args = SceneArgs::from_paths(self.args.scene.clone());
            self.loaded.scene = scene.clone();
        }
        self.saved_scene = scene.clone();
        Ok(())
    }
}
