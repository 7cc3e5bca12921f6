//! The list of a scene's input files, which writers must not replace and a viewer watches.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use file_id::get_file_id;

use super::output::check_writable;
use super::paths::{follow_symlinks, get_parent_directory, make_absolute};
use super::texture_set::is_map_name;
use crate::error::{Error, Result};

/// The extensions of sidecars, after a raster's name or its stem. World files are also named after its own extension.
const SIDECAR_EXTENSIONS: [&str; 5] = ["aux.xml", "hdr", "msk", "prj", "wld"];

/// Every file that a scene references: those that it names, also where an option overrides them, their sidecars, and
/// the maps in its texture directories. A file is listed whether or not it exists.
///
/// ```
/// let inputs = cuesta::SceneFile::for_elevation(&["dem.tif"]).list_input_files();
/// assert!(inputs.contains("./dem.tif") && inputs.contains("dem.prj") && !inputs.contains("dem.png"));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputFiles {
    /// By absolute path, with links unresolved.
    directories: BTreeMap<PathBuf, NameFilter>,
}

/// Which names in one directory are inputs.
#[derive(Clone, Debug, Default, PartialEq)]
struct NameFilter {
    names: BTreeSet<OsString>,
    /// In lower case, since readers accept either.
    sidecar_names: BTreeSet<OsString>,
    includes_maps: bool,
}

impl NameFilter {
    fn matches_name(&self, name: &OsStr) -> bool {
        self.names.contains(name)
            || self.sidecar_names.contains(&name.to_ascii_lowercase())
            || self.includes_maps && is_map_name(name.as_ref())
    }
}

impl InputFiles {
    /// Adds a file, and if it is a symbolic link, its target.
    pub fn add_file(&mut self, path: impl AsRef<Path>) {
        for path in follow_symlinks(path.as_ref()) {
            if let Some(name) = path.file_name() {
                self.get_filter(get_parent_directory(&path)).names.insert(name.to_owned());
            }
        }
    }

    /// Adds an elevation file or a draped image, with every sidecar that it could have.
    pub(crate) fn add_raster(&mut self, path: &Path) {
        self.add_file(path);
        let name = PathBuf::from(path.file_name().unwrap_or_default().to_ascii_lowercase());
        let name = if name.extension().is_some_and(|extension| extension == "gz") {
            self.add_sidecars(path, &name);
            name.with_extension("")
        } else {
            name
        };
        self.add_sidecars(path, &name);
    }

    fn add_sidecars(&mut self, raster_path: &Path, name: &Path) {
        // The world file of a `.tif` is a `.tfw` or a `.tifw`.
        let raster_extension = name.extension().unwrap_or_default().to_string_lossy();
        let initials: String = raster_extension.chars().take(1).chain(raster_extension.chars().last()).collect();
        let world_extensions = [format!("{initials}w"), format!("{raster_extension}w")];
        let sidecar_names = &mut self.get_filter(get_parent_directory(raster_path)).sidecar_names;
        for extension in SIDECAR_EXTENSIONS.into_iter().chain(world_extensions.iter().map(String::as_str)) {
            sidecar_names
                .extend([name.with_extension(extension), name.with_added_extension(extension)].map(Into::into));
        }
    }

    /// Adds a texture set: an archive, or the maps in a directory and in its `textures` subdirectory.
    pub(crate) fn add_texture_set(&mut self, path: &Path) {
        self.add_file(path);
        for directory in [path, &path.join("textures")] {
            self.get_filter(directory).includes_maps = true;
        }
    }

    fn get_filter(&mut self, directory: &Path) -> &mut NameFilter {
        self.directories.entry(make_absolute(directory)).or_default()
    }

    /// The directories in which an input is or could appear. They need not exist.
    pub fn list_directories(&self) -> impl Iterator<Item = &Path> {
        self.directories.keys().map(PathBuf::as_path)
    }

    /// Whether an input in any directory has this file name. It does not access the file system.
    pub fn contains_name(&self, name: &OsStr) -> bool {
        self.directories.values().any(|filter| filter.matches_name(name))
    }

    /// The inputs that exist now.
    pub fn list_existing_files(&self) -> BTreeSet<PathBuf> {
        let mut paths = BTreeSet::new();
        for (directory, filter) in &self.directories {
            let entries = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name());
            // A directory may be searchable but not readable, and a file system may ignore case.
            let names = entries.filter(|name| filter.matches_name(name)).chain(filter.names.iter().cloned());
            paths.extend(names.map(|name| directory.join(name)));
        }
        paths.retain(|path| path.exists() && !path.is_dir());
        paths
    }

    /// Whether writing to `path` would replace or create an input, through symbolic and hard links too.
    pub fn contains(&self, path: impl AsRef<Path>) -> bool {
        let has_id = |path: &Path, id| get_file_id(path).is_ok_and(|other_id| other_id == id);
        let is_listed = |path: PathBuf| {
            let (Some(name), Ok(directory_id)) = (path.file_name(), get_file_id(get_parent_directory(&path))) else {
                return false;
            };
            self.directories
                .iter()
                .any(|(directory, filter)| filter.matches_name(name) && has_id(directory, directory_id))
        };
        follow_symlinks(path.as_ref()).any(is_listed)
            || get_file_id(path).is_ok_and(|id| self.list_existing_files().iter().any(|input| has_id(input, id)))
    }

    /// Fails if `path` is an input, is read-only, or is in a directory that is missing or cannot be written to.
    /// Call it before the work whose result goes to `path`.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.contains(&path) {
            return Err(Error::file(path, "this file is an input of the scene: write to another"));
        }
        check_writable(path.as_ref())
    }
}
