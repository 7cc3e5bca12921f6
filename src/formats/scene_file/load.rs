//! Reads the files that a scene file references.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::document::{BuiltinHeightfield, Document, HeightfieldTable};
use super::overrides::Overrides;
use super::resolve::{Assets, resolve_scene, resolve_without_assets};
use super::unused_keys::find_unused_keys;
use super::{SceneFile, SceneSource};
use crate::error::{Error, Result, ensure};
use crate::formats::elevation::Elevation;
use crate::formats::input_files::InputFiles;
use crate::formats::{resolve_relative_path, texture_set};
use crate::scene::Scene;
use crate::scene::geo::Georeference;
use crate::scene::landscape::{Cache, Landscape};
use crate::scene::surface::Overlay;
use crate::scene::validation::ValidationError;

/// A scene, with the input files and notes from loading it.
#[derive(Default)]
pub struct LoadedScene {
    /// Ready to draw.
    pub scene: Scene,
    /// The files that were read. [`SceneFile::list_input_files`] also has those that are overridden or missing.
    pub files: Vec<PathBuf>,
    /// What was assumed about the elevation files, and which keys have no effect, for the user to see.
    pub notes: Vec<String>,
    /// The heightfield's georeference, if its files have one.
    pub georeference: Option<Georeference>,
    /// The state that saving needs. `None` for a scene that was built in code.
    pub source: Option<SceneSource>,
}

impl SceneFile {
    /// Every file that the scene references, itself included. It reads none of them.
    pub fn list_input_files(&self) -> InputFiles {
        let (mut inputs, document) = (InputFiles::default(), &self.document);
        let locate_file = |path: &PathBuf| resolve_relative_path(self.source.get_directory(), path);
        self.source.path.iter().for_each(|path| inputs.add_file(path));
        let rasters = document.heightfield.iter().flat_map(|table| &table.files).chain(&document.surface.texture);
        rasters.map(locate_file).chain(self.texture.clone()).for_each(|path| inputs.add_raster(&path));
        for maps in document.materials.iter().flat_map(|material| &material.maps) {
            maps.folder.iter().for_each(|path| inputs.add_texture_set(&locate_file(path)));
            maps.list_named_maps().for_each(|path| inputs.add_file(locate_file(path)));
        }
        inputs
    }

    /// Reads the elevation files and textures, and checks every value. Large maps go through `cache`, and
    /// `progress` receives the fraction of them that has been read.
    pub fn load(self, cache: &Cache, progress: &dyn Fn(f64)) -> Result<LoadedScene> {
        let result = self.load_scene(cache, progress);
        // A read that was cancelled fails with the file's name and line added to the cause.
        self.cancellation.check_cancelled().and(result)
    }

    fn load_scene(&self, cache: &Cache, progress: &dyn Fn(f64)) -> Result<LoadedScene> {
        let locate_error = |validation_error| self.source.locate_error(validation_error);
        let is_heightfield = self.document.heightfield.is_some();
        ensure!(is_heightfield || self.texture.is_none(), "a draped texture needs a heightfield, not voxels");
        let overrides = self.collect_overrides();
        let document = overrides.apply_to_document(&self.document);
        resolve_without_assets(&document).map_err(locate_error)?;

        let mut loaded = LoadedScene::default();
        loaded.files.extend(self.source.path.clone().filter(|path| path.is_file()));
        let assets = self.read_assets(&document, &mut loaded, cache, progress)?;
        loaded.scene = resolve_scene(&document, &assets).map_err(locate_error)?;
        loaded.scene.check_values().map_err(locate_error)?;
        // With another style or texture, the keys that it displaces are unused on purpose.
        if self.style.is_none() && self.texture.is_none() {
            let unused_keys = find_unused_keys(&self.document, &loaded.scene);
            loaded.notes.extend(unused_keys.into_iter().map(|key| locate_error(key).to_string()));
        }

        let mut inputs = self.list_input_files();
        loaded.files.iter().for_each(|path| inputs.add_file(path));
        Ok(LoadedScene { source: Some(SceneSource::new(self.source.clone(), overrides, assets, inputs)), ..loaded })
    }

    fn collect_overrides(&self) -> Overrides {
        let table = self.document.heightfield.as_ref();
        let files = table.filter(|_| self.source.path.is_none()).map(|table| &table.files[..]);
        let read = table.is_some_and(|table| table.read != self.read).then(|| self.read.clone());
        Overrides::new(files, read, self.height_scale, self.style, self.texture.as_deref())
    }

    fn read_assets(
        &self,
        document: &Document,
        loaded: &mut LoadedScene,
        cache: &Cache,
        progress: &dyn Fn(f64),
    ) -> Result<Assets> {
        let (mut assets, directory) = (Assets::default(), self.source.get_directory());
        if let Some(table) = &document.heightfield {
            self.cancellation.check_cancelled()?;
            assets.landscape = Some(self.read_landscape(table, loaded, cache, progress)?);
        }
        for (index, material) in document.materials.iter().enumerate() {
            let Some(files) = material.maps.as_ref().filter(|files| assets.find_texture_set(files).is_none()) else {
                continue;
            };
            self.cancellation.check_cancelled()?;
            let (set, paths) = texture_set::read_texture_set(files, directory)
                .map_err(|error| self.locate_read_error(&format!("materials.{index}.maps"), error))?;
            assets.texture_sets.push((files.clone(), Arc::new(set)));
            loaded.files.extend(paths);
        }
        if let Some((path, landscape)) = document.surface.texture.as_ref().zip(assets.landscape.as_ref()) {
            self.cancellation.check_cancelled()?;
            let path = self.texture.clone().unwrap_or_else(|| resolve_relative_path(directory, path));
            let drape = self.read_drape(&path, landscape, loaded, cache, progress);
            assets.drape = Some(drape.map_err(|error| match self.texture {
                Some(_) => error,
                None => self.locate_read_error("surface.texture", error),
            })?);
        }
        Ok(assets)
    }

    fn read_drape(
        &self,
        path: &Path,
        landscape: &Landscape,
        loaded: &mut LoadedScene,
        cache: &Cache,
        progress: &dyn Fn(f64),
    ) -> Result<Overlay> {
        let overlay = Overlay::open(path)?;
        loaded.notes.extend(overlay.to_drape().iter().flat_map(|drape| drape.list_notes(&landscape.heightmap)));
        if let Overlay::Drape(drape) = &overlay {
            let wrap_raster = |raster| self.cancellation.wrap_raster(raster);
            drape.get_pyramid(&landscape.heightmap, cache, progress, wrap_raster)?;
            loaded.files.extend_from_slice(drape.get_source_paths());
        } else {
            loaded.files.push(path.to_owned());
        }
        Ok(overlay)
    }

    fn read_landscape(
        &self,
        table: &HeightfieldTable,
        loaded: &mut LoadedScene,
        cache: &Cache,
        progress: &dyn Fn(f64),
    ) -> Result<Landscape> {
        match (table.builtin, table.files.is_empty()) {
            (Some(BuiltinHeightfield::Mountains), true) => Ok(Landscape::mountains()),
            (None, false) => {
                let paths: Vec<_> =
                    table.files.iter().map(|path| resolve_relative_path(self.source.get_directory(), path)).collect();
                let locate_read_error = |error| self.locate_read_error("heightfield.files", error);
                let mut elevation = Elevation::open(&paths, &self.read).map_err(locate_read_error)?;
                elevation.raster = self.cancellation.wrap_raster(elevation.raster);
                let (landscape, scale_note) = elevation.landscape(cache, progress).map_err(locate_read_error)?;
                loaded.notes = elevation.notes.into_iter().chain(scale_note).collect();
                loaded.files.extend(elevation.sources);
                loaded.georeference = landscape.heightmap.get_georeference().cloned();
                Ok(landscape)
            }
            _ => Err(self.source.locate_error(ValidationError::new("heightfield", "give either `files` or `builtin`"))),
        }
    }

    /// Adds the line of the key that names the unreadable file, if there is a scene file.
    fn locate_read_error(&self, key: &str, error: Error) -> Error {
        if self.source.path.is_some() { self.source.locate_error(ValidationError::new(key, error)) } else { error }
    }
}
