//! The window: its events, and one frame.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cuesta::glam::{DVec2, UVec2};
use cuesta::{Error, LoadedScene, Renderer, Result, Scene, Settings, ViewMode};
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::{KeyEvent, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::keyboard::{Key, ModifiersState, PhysicalKey};
use winit::window::Window;

use super::actions::Action;
use super::controls::{Controls, Mode};
use super::gui::Gui;
use super::layout::Layout;
use super::loader::{Loader, Request};
use super::open_scene::OpenScene;
use super::panel::{self, Panel};
use super::readout::Readout;
use super::watcher::InputSnapshot;
use super::{Args, Message, make_window_error};
use crate::draw_options::DrawArgs;
use crate::scene_options::{SceneArgs, get_height_scale, warn_if_camera_underground};

/// Upper bound, in seconds, on the camera's time step after a slow frame or an idle period.
const MAX_TIME_STEP: f64 = 0.1;
/// Pixels of touchpad scrolling that equal one notch of a mouse wheel.
const PIXELS_PER_NOTCH: f64 = 40.0;

/// What closes the open scene.
pub enum CloseReason {
    Quit,
    Open(Vec<PathBuf>),
}

pub struct App {
    pub renderer: Renderer,
    pub gui: Gui,
    pub window: Arc<Window>,
    /// The rendered scene: that of `open_scene`, with the user's edits.
    pub scene: Scene,
    pub open_scene: OpenScene,
    /// Set while the prompt to save is shown.
    pub pending_close: Option<CloseReason>,
    /// The last scene and settings that rendered without an error.
    last_valid_state: Option<(Scene, Settings)>,
    /// Where `last_valid_state` came from, until the scene that replaces it has been drawn.
    replaced_scene: Option<OpenScene>,
    pub loader: Loader,
    /// Paths dropped since the last frame. Each arrives in its own event.
    dropped_paths: Vec<PathBuf>,
    pub controls: Controls,
    pub panel: Panel,
    readout: Readout,
    /// The height scale that the flat preview returns to.
    pub saved_height_scale: f64,
    pub capture_path: Option<PathBuf>,
    capture_frame: Option<u32>,
    is_hidden: bool,
    modifiers: ModifiersState,
    last_frame_time: Instant,
    title: String,
    pub next_repaint_time: Option<Instant>,
    pub should_quit: bool,
}

impl App {
    pub fn new(event_loop: &ActiveEventLoop, args: &Args, proxy: EventLoopProxy<Message>) -> Result<Self> {
        let mut loader = Loader::new(proxy);
        loader.request_load(Request { args: args.scene.clone(), is_reload: false });
        let size = args
            .draw
            .size
            .map_or(Size::from(LogicalSize::new(1280, 720)), |size| PhysicalSize::new(size.x, size.y).into());
        let window = event_loop.create_window(Window::default_attributes().with_title("cuesta").with_inner_size(size));
        let window = Arc::new(window.map_err(make_window_error)?);
        Ok(Self {
            renderer: Renderer::for_window(window.clone(), &args.draw.to_device_options(), args.draw.to_settings())?,
            gui: Gui::new(&window),
            window,
            // An empty scene is the background of the progress bar until the first load finishes.
            scene: Scene {
                environment: cuesta::exhibit::scene().environment,
                post: cuesta::Post::OFF,
                ..Scene::default()
            },
            open_scene: OpenScene::default(),
            pending_close: None,
            last_valid_state: None,
            replaced_scene: None,
            loader,
            dropped_paths: Vec::new(),
            controls: Controls::default(),
            panel: Panel::default(),
            readout: Readout::default(),
            saved_height_scale: 1.0,
            capture_path: args.draw.capture.clone(),
            capture_frame: args.draw.capture_frame,
            is_hidden: false,
            modifiers: ModifiersState::empty(),
            last_frame_time: Instant::now(),
            title: String::new(),
            next_repaint_time: None,
            should_quit: false,
        })
    }

    pub fn handle_window_event(&mut self, event: WindowEvent) -> Result<()> {
        if event == WindowEvent::RedrawRequested {
            return self.run_frame();
        }
        let response = self.gui.state.on_window_event(&self.window, &event);
        if response.repaint {
            self.window.request_redraw();
        }
        let (controls, scene, size) = (&mut self.controls, &mut self.scene, self.renderer.settings.size);
        match event {
            WindowEvent::CloseRequested => self.request_close(CloseReason::Quit),
            WindowEvent::Occluded(is_hidden) => self.is_hidden = is_hidden,
            WindowEvent::Focused(false) => controls.keys.clear(),
            WindowEvent::CursorLeft { .. } => controls.handle_cursor_left(),
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::DroppedFile(path) => self.dropped_paths.push(path),
            WindowEvent::CursorMoved { position, .. } => {
                controls.move_cursor(DVec2::new(position.x, position.y), scene, size)
            }
            WindowEvent::MouseInput { state, .. } if !state.is_pressed() => controls.end_drag(),
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } => {
                self.handle_key(event, response.consumed)?
            }
            _ if response.consumed => {}
            WindowEvent::MouseInput { button, .. } => controls.begin_drag(button, scene, size),
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                controls.handle_scroll(notches.into(), scene, size)
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                controls.handle_scroll(pixels.y / PIXELS_PER_NOTCH, scene, size)
            }
            _ => {}
        }
        Ok(())
    }

    fn handle_key(&mut self, event: KeyEvent, is_typing: bool) -> Result<()> {
        let modifiers = self.modifiers;
        let is_pressed = event.state.is_pressed() && !is_typing && (modifiers - ModifiersState::SHIFT).is_empty();
        let is_prompting = self.pending_close.is_some();
        if let PhysicalKey::Code(code) = event.physical_key {
            let is_held = is_pressed && !is_prompting;
            _ = if is_held { self.controls.keys.insert(code) } else { self.controls.keys.remove(&code) };
        }
        let find_action = if is_prompting { Action::find_by_prompt_key } else { Action::find_by_key };
        let action = match &event.logical_key {
            Key::Character(text) => find_action(text),
            Key::Named(name) => find_action(&format!("{name:?}")),
            _ => None,
        };
        action
            .filter(|action| is_pressed && (action.is_repeatable() || !event.repeat))
            .map_or(Ok(()), |action| self.try_action(action))
    }

    fn try_action(&mut self, action: Action) -> Result<()> {
        self.window.request_redraw();
        self.perform_action(action).or_else(|error| self.report_error(error))
    }

    /// Shows `error` in the panel. Returns it instead if it is a device error, or if there is no `last_valid_state`.
    fn report_error(&mut self, error: Error) -> Result<()> {
        if matches!(error, Error::DeviceLost | Error::Driver(_) | Error::Validation(_))
            || self.last_valid_state.is_none()
        {
            return Err(error);
        }
        log::error!("{error}");
        self.panel.error = Some(error.to_string());
        Ok(())
    }

    pub fn handle_message(&mut self, message: Message) -> Result<()> {
        self.window.request_redraw();
        match message {
            Message::Progress(fraction) => self.loader.progress = fraction,
            Message::Open(paths) => self.request_close(CloseReason::Open(paths)),
            Message::Save(path) => return self.save_scene_file(&path).or_else(|error| self.report_error(error)),
            Message::DialogFailed => {
                self.panel.show_notice("no file dialog could open: install zenity or a desktop portal".into())
            }
            Message::InputsListed(inputs) => self.loader.watch_inputs(inputs),
            Message::SourcesChanged => self.loader.request_reload(&self.open_scene.args),
            Message::Loaded(result) => {
                let Some((request, inputs)) = self.loader.finish_load() else { return Ok(()) };
                if request.is_reload {
                    // Also after a failed load, so that a fix to these files triggers a reload.
                    self.open_scene.inputs = inputs.clone();
                }
                if let Err(error) = result.and_then(|loaded| self.install_scene(request, loaded, inputs)) {
                    self.report_error(error)?;
                    self.loader.watch_inputs(self.open_scene.inputs.clone());
                }
            }
        }
        Ok(())
    }

    /// Prompts to save first if there are unsaved changes.
    pub fn request_close(&mut self, reason: CloseReason) {
        self.window.request_redraw();
        self.pending_close = Some(reason);
        if !self.open_scene.has_unsaved_changes(&self.scene) {
            self.finish_close();
        }
    }

    pub fn finish_close(&mut self) {
        match self.pending_close.take() {
            Some(CloseReason::Quit) => self.should_quit = true,
            // The command line's options were meant for its own files, so other files open with none.
            Some(CloseReason::Open(paths)) => {
                self.loader.request_load(Request { args: SceneArgs::from_paths(paths), is_reload: false })
            }
            None => {}
        }
    }

    fn save_scene_file(&mut self, path: &Path) -> Result<()> {
        self.open_scene.save_scene(&self.scene, path)?;
        self.panel.show_notice(format!("saved {}", path.display()));
        self.finish_close();
        Ok(())
    }

    fn install_scene(&mut self, request: Request, loaded: LoadedScene, inputs: Arc<InputSnapshot>) -> Result<()> {
        let (Request { args, is_reload }, previous) = (request, &self.open_scene);
        let mut opened = OpenScene::new(args, loaded, inputs);
        let scene = if is_reload { opened.merge_changes(previous, &self.scene)? } else { opened.loaded.scene.clone() };
        if !is_reload {
            self.controls.mode = Mode::Orbit;
            self.renderer.settings.freeze_culling = false;
        }
        if let Err(error) = DrawArgs::check_view(&self.renderer.settings.view, &scene) {
            previous.get_path().ok_or(error)?; // The first view is the command line's.
            self.renderer.settings.view = ViewMode::Lit;
        }
        if let Some(path) = self.capture_path.as_ref().filter(|_| previous.get_path().is_none()) {
            opened.inputs.files.check_output(path)?;
        }
        if let Some(delay) = self.capture_frame.take() {
            self.renderer.capture(self.capture_path.take().expect("--capture-frame needs --capture"), Some(delay))?;
        }
        let is_new_note = |note: &&String| !is_reload || !previous.loaded.notes.contains(note);
        let new_notes = opened.loaded.notes.iter().filter(is_new_note).cloned();
        let notes: Vec<_> = new_notes.chain(warn_if_camera_underground(&scene)).collect();
        if !notes.is_empty() {
            self.panel.set_notice(notes.join("\n"));
        }
        self.scene = scene;
        self.renderer.cut();
        self.panel.error = None;
        let replaced_scene = std::mem::replace(&mut self.open_scene, opened);
        self.replaced_scene.get_or_insert(replaced_scene);
        Ok(())
    }

    fn run_frame(&mut self) -> Result<()> {
        if !self.dropped_paths.is_empty() {
            let paths = std::mem::take(&mut self.dropped_paths);
            self.request_close(CloseReason::Open(paths));
        }
        let PhysicalSize { width, height } = self.window.inner_size();
        if self.is_hidden || width == 0 || height == 0 {
            return Ok(());
        }
        self.renderer.settings.size = UVec2::new(width, height);
        let seconds = std::mem::replace(&mut self.last_frame_time, Instant::now()).elapsed().as_secs_f64();
        let is_moving = self.controls.move_camera(&mut self.scene, seconds.min(MAX_TIME_STEP));

        let Self { gui, window, panel, readout, renderer, scene, open_scene, pending_close, controls, loader, .. } =
            self;
        let cursor = controls.cursor.filter(|_| !gui.state.egui_ctx().is_pointer_over_egui());
        let readout_result = if panel.is_open {
            readout.update_measurements(renderer, scene, &open_scene.loaded, cursor)
        } else {
            Ok(())
        };
        let (mut actions, msaa_counts) = (Vec::new(), renderer.device().msaa.clone());
        let (hud, repaint_delay) = gui.build_hud(window, |context| {
            let mut layout = Layout::new(context);
            panel.show_messages(&mut layout, loader.is_busy().then_some(loader.progress));
            actions.extend(panel.show_windows(&mut layout, scene, &mut renderer.settings, &msaa_counts, controls.mode));
            if panel.is_open {
                readout.show_windows(&mut layout, &scene.camera);
            }
            actions.extend(pending_close.as_ref().and_then(|_| panel::show_save_prompt(context)));
        });
        renderer.hud = Some(hud);
        readout_result.or_else(|error| self.report_error(error))?;
        actions.into_iter().try_for_each(|action| self.try_action(action))?;

        self.window.pre_present_notify();
        self.draw_or_revert()?;
        self.update_title();
        self.next_repaint_time = Instant::now().checked_add(repaint_delay);
        if is_moving || !self.renderer.is_settled() || self.renderer.is_capture_pending() {
            self.window.request_redraw();
        }
        Ok(())
    }

    /// Draws a frame. On a recoverable error, reverts to `last_valid_state` and draws that.
    fn draw_or_revert(&mut self) -> Result<()> {
        let Err(error) = self.renderer.draw(&self.scene) else {
            self.last_valid_state =
                self.open_scene.get_path().map(|_| (self.scene.clone(), self.renderer.settings.clone()));
            self.replaced_scene = None;
            return Ok(());
        };
        self.report_error(error)?;
        let (scene, settings) = self.last_valid_state.take().expect("`report_error` fails without one");
        self.scene = scene;
        if let Some(replaced_scene) = self.replaced_scene.take() {
            self.open_scene = replaced_scene;
            if !self.loader.is_busy() {
                self.loader.watch_inputs(self.open_scene.inputs.clone());
            }
        }
        self.renderer.settings = Settings { size: self.renderer.settings.size, ..settings };
        self.draw_or_revert()
    }

    fn update_title(&mut self) {
        let Some(path) = self.open_scene.get_path() else { return };
        let Settings { msaa, taa, view, .. } = &self.renderer.settings;
        let name = path.file_name().unwrap_or_default().display();
        let height = get_height_scale(&self.scene).map_or(String::new(), |scale| format!(", height {scale:.2}"));
        let title = format!("{name} ({view}, {msaa}x MSAA, TAA {}{height}) - cuesta", if *taa { "on" } else { "off" });
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }
}
