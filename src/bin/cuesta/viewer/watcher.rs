//! Detects that one of a scene's input files has changed, appeared or disappeared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, SystemTime};

use cuesta::InputFiles;
use file_id::{FileId, get_file_id};
use notify_debouncer_mini::notify::{self, RecommendedWatcher, RecursiveMode};
use notify_debouncer_mini::{DebounceEventResult, DebouncedEventBatch, Debouncer, new_debouncer};

/// An editor may save in several steps.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(150);

/// A file's path, size, modification time and identity.
type FileState = (PathBuf, u64, Option<SystemTime>, Option<FileId>);

/// The input files as they were before a load read them.
#[derive(Default)]
pub struct InputSnapshot {
    pub files: InputFiles,
    states: Vec<FileState>,
}

impl InputSnapshot {
    pub fn new(files: InputFiles) -> Self {
        Self { states: read_states(&files), files }
    }
}

fn read_states(files: &InputFiles) -> Vec<FileState> {
    let read_state = |path: PathBuf| {
        let (metadata, id) = (path.metadata().ok()?, get_file_id(&path).ok());
        Some((path, metadata.len(), metadata.modified().ok(), id))
    };
    files.list_existing_files().into_iter().filter_map(read_state).collect()
}

enum Command {
    Compare,
    Stop,
}

/// Watches until it is dropped, or until it has reported a change.
pub struct Watcher(mpsc::Sender<Command>);

impl Watcher {
    /// Calls `on_change` as soon as the files differ from `snapshot`, which they may do already.
    pub fn new(snapshot: Arc<InputSnapshot>, on_change: impl FnOnce() + Send + 'static) -> Self {
        let (sender, commands) = mpsc::channel();
        let watcher = Self(sender.clone());
        thread::spawn(move || {
            loop {
                // A watch ends with its directory, so each round makes new ones. Comparing afterwards misses nothing.
                let directories = list_watched_directories(&snapshot.files);
                let debouncer = watch_directories(&directories, snapshot.clone(), sender.clone());
                if read_states(&snapshot.files) != snapshot.states {
                    return on_change();
                }
                if let Err(error) = &debouncer {
                    return log::warn!("files will not reload when saved: {error}");
                }
                let is_current = list_watched_directories(&snapshot.files) == directories;
                if is_current && !matches!(commands.recv(), Ok(Command::Compare)) {
                    return;
                }
            }
        });
        watcher
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.0.send(Command::Stop);
    }
}

/// Directories and not files, since editors save by replacing a file. For each, the two nearest that exist among
/// itself and its ancestors, which see it being replaced or created.
fn list_watched_directories(files: &InputFiles) -> BTreeSet<PathBuf> {
    let ancestors = files.list_directories().flat_map(|path| path.ancestors().filter(|path| path.is_dir()).take(2));
    ancestors.map(Path::to_owned).collect()
}

fn watch_directories(
    directories: &BTreeSet<PathBuf>,
    snapshot: Arc<InputSnapshot>,
    sender: mpsc::Sender<Command>,
) -> notify::Result<Debouncer<RecommendedWatcher>> {
    let mut debouncer = new_debouncer(DEBOUNCE_INTERVAL, move |result: DebounceEventResult| {
        // By name alone, since a platform may report a directory under another of its paths.
        let is_relevant = |path: &Path| {
            let (files, name) = (&snapshot.files, path.file_name().unwrap_or_default());
            files.contains_name(name) || files.list_directories().flatten().any(|component| component == name)
        };
        match result {
            Ok(DebouncedEventBatch::Events(events)) if !events.iter().any(|event| is_relevant(&event.path)) => {}
            _ => _ = sender.send(Command::Compare),
        }
    })?;
    for directory in directories {
        // A directory that has just been deleted, or that may not be read, does not stop the others being watched.
        if let Err(error) = debouncer.watcher().watch(directory, RecursiveMode::NonRecursive)
            && !matches!(error.kind, notify::ErrorKind::PathNotFound)
            && directory.read_dir().is_ok()
        {
            return Err(error);
        }
    }
    Ok(debouncer)
}
