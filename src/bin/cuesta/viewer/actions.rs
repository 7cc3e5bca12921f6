//! The actions that keys and buttons trigger.

use std::io::Write;
use std::path::PathBuf;
use std::thread;

use cuesta::{Camera, InputFiles, Result, ViewMode};
use rfd::FileDialog;
use winit::window::Fullscreen;

use super::Message;
use super::app::{App, CloseReason};
use super::controls::Mode;
use crate::draw_options::has_extension;
use crate::logging::has_dialog_failed;
use crate::output::write_stdout;
use crate::scene_options::{get_height_scale, set_height_scale};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Camera(Mode),
    ResetCamera,
    IncreaseHeightScale,
    DecreaseHeightScale,
    ToggleFlatPreview,
    NextMsaa,
    ToggleTaa,
    NextView,
    FreezeCulling,
    Open,
    Save,
    Screenshot,
    CopyCamera,
    Capture,
    CaptureRebuild,
    TogglePanel,
    FullScreen,
    Help,
    Escape,
    DiscardChanges,
    CancelClose,
}

/// Key bindings: the key's label, its action, and its description in the help.
pub const KEYS: [(&str, Action, &str); 21] = [
    ("1", Action::Camera(Mode::Orbit), "orbit"),
    ("2", Action::Camera(Mode::Fly), "fly"),
    ("3", Action::Camera(Mode::Walk), "walk"),
    ("R", Action::ResetCamera, "back to the first camera"),
    ("+", Action::IncreaseHeightScale, "raise the height scale"),
    ("-", Action::DecreaseHeightScale, "lower it"),
    ("F", Action::ToggleFlatPreview, "flat preview"),
    ("M", Action::NextMsaa, "next MSAA count"),
    ("T", Action::ToggleTaa, "TAA on or off"),
    ("V", Action::NextView, "next view"),
    ("X", Action::FreezeCulling, "freeze culling"),
    ("O", Action::Open, "open files (or drop them on the window)"),
    ("N", Action::Save, "save the scene file"),
    ("P", Action::Screenshot, "screenshot, into the current folder"),
    ("K", Action::CopyCamera, "copy and print the camera as options"),
    ("C", Action::Capture, "RenderDoc capture"),
    ("G", Action::CaptureRebuild, "capture a frame that generates everything"),
    ("Space", Action::TogglePanel, "show or hide the panel"),
    ("F11", Action::FullScreen, "full screen"),
    ("H", Action::Help, "this help"),
    ("Escape", Action::Escape, "close a list or the help, leave full screen, or quit"),
];

/// Key bindings of the save prompt: the key's label, its action, and its button's label.
pub const PROMPT_KEYS: [(&str, Action, &str); 3] = [
    ("Enter", Action::Save, "Save"),
    ("D", Action::DiscardChanges, "Discard"),
    ("Escape", Action::CancelClose, "Cancel"),
];

impl Action {
    /// `name` is a character or winit's name for a key.
    pub fn find_by_key(name: &str) -> Option<Self> {
        let name = match name {
            "=" => "+",
            "F1" | "?" => "H",
            other => other,
        };
        KEYS.iter().find(|key| key.0.eq_ignore_ascii_case(name)).map(|key| key.1)
    }

    pub fn find_by_prompt_key(name: &str) -> Option<Self> {
        PROMPT_KEYS.iter().find(|key| key.0.eq_ignore_ascii_case(name)).map(|key| key.1)
    }

    /// Whether holding its key repeats it.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::IncreaseHeightScale | Self::DecreaseHeightScale)
    }
}

impl App {
    pub fn perform_action(&mut self, action: Action) -> Result<()> {
        let (scene, panel) = (&mut self.scene, &mut self.panel);
        let inputs = &self.open_scene.inputs.files;
        let scale = get_height_scale(scene).unwrap_or(1.0);
        match action {
            Action::Camera(mode) => {
                let is_over_panel = self.gui.state.egui_ctx().is_pointer_over_egui();
                self.controls.set_mode(mode, scene, self.renderer.settings.size, !is_over_panel);
            }
            Action::ResetCamera => {
                (scene.camera, self.controls.mode) = (self.open_scene.loaded.scene.camera, Mode::Orbit);
                self.renderer.cut();
            }
            Action::IncreaseHeightScale => set_height_scale(scene, (scale + 0.1 * scale.floor().max(1.0)).min(1000.0)),
            Action::DecreaseHeightScale => set_height_scale(scene, (scale - 0.1 * scale.floor().max(1.0)).max(0.0)),
            Action::ToggleFlatPreview if scale == 0.0 => set_height_scale(scene, self.saved_height_scale),
            Action::ToggleFlatPreview => {
                self.saved_height_scale = scale;
                set_height_scale(scene, 0.0);
            }
            Action::NextMsaa => {
                self.renderer.settings.msaa = get_next_item(&self.renderer.device().msaa, &self.renderer.settings.msaa)
            }
            Action::ToggleTaa => self.renderer.settings.taa ^= true,
            Action::NextView => {
                self.renderer.settings.view = get_next_item(&list_views(scene), &self.renderer.settings.view)
            }
            Action::FreezeCulling => self.renderer.settings.freeze_culling ^= true,
            Action::Open => {
                self.open_file_dialog(|dialog| dialog.pick_files().filter(|paths| !paths.is_empty()).map(Message::Open))
            }
            Action::Save => {
                self.open_scene.get_source()?;
                let scene_path =
                    self.open_scene.get_path().filter(|path| has_extension(path, "toml") && path.is_file());
                let path = scene_path.and_then(|path| std::path::absolute(path).ok());
                self.open_file_dialog(move |dialog| {
                    let dialog = match path.as_ref().and_then(|path| path.parent().zip(path.file_name())) {
                        Some((directory, name)) => {
                            dialog.set_directory(directory).set_file_name(name.to_string_lossy())
                        }
                        None => dialog.set_file_name("scene.toml"),
                    };
                    dialog.add_filter("Scene", &["toml"]).save_file().map(Message::Save)
                })
            }
            Action::Screenshot => {
                let (path, hud) = (find_unused_path("png", inputs), self.renderer.hud.take());
                let result = self.renderer.draw(scene).and_then(|()| self.renderer.screenshot()?.save(&path));
                self.renderer.hud = hud;
                result?;
                panel.show_notice(format!("saved {}", path.display()));
            }
            Action::CopyCamera => {
                let options = format_camera_options(&scene.camera);
                self.gui.state.set_clipboard_text(options.clone());
                write_stdout(|out| writeln!(out, "{options}"))?;
                panel.show_notice("copied the camera".into());
            }
            Action::Capture | Action::CaptureRebuild => {
                // The `--capture` path is used once, so that no capture overwrites another.
                let path = self.capture_path.take().unwrap_or_else(|| find_unused_path("rdc", inputs));
                inputs.check_output(&path)?;
                self.renderer.capture(&path, Some(0))?;
                if action == Action::CaptureRebuild {
                    self.renderer.rebuild()?;
                    self.renderer.draw_complete(scene)?;
                } else {
                    self.renderer.draw(scene)?;
                }
                panel.show_notice(format!("saved {}", path.display()));
            }
            Action::TogglePanel => panel.is_open ^= true,
            Action::FullScreen => {
                self.window.set_fullscreen(self.window.fullscreen().xor(Some(Fullscreen::Borderless(None))))
            }
            Action::Help => panel.shows_help ^= true,
            Action::Escape if egui::Popup::is_any_open(self.gui.state.egui_ctx()) => {
                egui::Popup::close_all(self.gui.state.egui_ctx())
            }
            Action::Escape if panel.shows_help => panel.shows_help = false,
            Action::Escape if self.window.fullscreen().is_some() => self.window.set_fullscreen(None),
            Action::Escape => self.request_close(CloseReason::Quit),
            Action::DiscardChanges => self.finish_close(),
            Action::CancelClose => self.pending_close = None,
        }
        Ok(())
    }

    /// Shows a file dialog on another thread, so that the event loop is not blocked.
    fn open_file_dialog(&self, show: impl FnOnce(FileDialog) -> Option<Message> + Send + 'static) {
        let proxy = self.loader.proxy.clone();
        thread::spawn(move || {
            if let Some(message) =
                show(FileDialog::new()).or_else(|| has_dialog_failed().then_some(Message::DialogFailed))
            {
                _ = proxy.send_event(message);
            }
        });
    }
}

/// The view modes of `scene`, including a weight view for each terrain type.
pub fn list_views(scene: &cuesta::Scene) -> Vec<ViewMode> {
    let types = scene.surface.types.iter().filter(|_| scene.landscape.is_some() || scene.voxels.is_some());
    ViewMode::ALL.into_iter().chain(types.map(|terrain_type| ViewMode::Weight(terrain_type.name.clone()))).collect()
}

fn get_next_item<T: PartialEq + Clone>(items: &[T], current: &T) -> T {
    items.iter().skip_while(|item| *item != current).nth(1).unwrap_or(&items[0]).clone()
}

fn find_unused_path(extension: &str, inputs: &InputFiles) -> PathBuf {
    (1_u32..)
        .map(|number| PathBuf::from(format!("cuesta-{number}.{extension}")))
        .find(|path| path.symlink_metadata().is_err() && !inputs.contains(path))
        .expect("names never run out")
}

fn format_camera_options(Camera { eye, target, fov }: &Camera) -> String {
    let [eye, target] = [eye, target].map(|point| format!("{:.3},{:.3},{:.3}", point.x, point.y, point.z));
    format!("--eye {eye} --target {target} --fov {fov}")
}
