//! `cuesta view`: the event loop. Everything else about the window is in `app.rs`.

mod actions;
mod app;
mod controls;
mod gui;
mod layout;
mod loader;
mod open_scene;
mod panel;
mod readout;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;

use cuesta::{Error, LoadedScene, Result};
use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop, EventLoopProxy};
use winit::window::WindowId;

use self::app::App;
use self::watcher::InputSnapshot;
use crate::draw_options::DrawArgs;
use crate::scene_options::SceneArgs;

/// Open a scene in a window (the default command)
#[derive(clap::Args)]
#[command(mut_arg("scene", |scene| scene.required(false).default_value("mountains")))]
pub struct Args {
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    draw: DrawArgs,
}

/// Messages from worker threads to the event loop.
pub enum Message {
    Progress(f32),
    /// The running load is about to read these.
    InputsListed(Arc<InputSnapshot>),
    Loaded(Box<Result<LoadedScene>>),
    SourcesChanged,
    Open(Vec<PathBuf>),
    Save(PathBuf),
    DialogFailed,
}

struct Viewer<'a> {
    args: &'a Args,
    proxy: EventLoopProxy<Message>,
    app: Option<App>,
    result: Result<()>,
}

pub fn run_command(args: &Args) -> Result<()> {
    let event_loop = EventLoop::with_user_event().build().map_err(|_| {
        Error::Unsupported(
            "there is no display to open a window on: `cuesta render SCENE -o FILE.png` needs none".into(),
        )
    })?;
    let mut viewer = Viewer { args, proxy: event_loop.create_proxy(), app: None, result: Ok(()) };
    event_loop.run_app(&mut viewer).map_err(make_window_error)?;
    viewer.result
}

fn make_window_error(cause: impl std::fmt::Display) -> Error {
    Error::Unsupported(format!("the window system failed: {cause}"))
}

impl Viewer<'_> {
    /// Calls `handler`, and exits the event loop if it fails or sets `should_quit`.
    fn run_handler(&mut self, event_loop: &ActiveEventLoop, handler: impl FnOnce(&mut App) -> Result<()>) {
        let Some(app) = self.app.as_mut().filter(|_| !event_loop.exiting()) else { return };
        self.result = handler(app);
        if self.result.is_err() || app.should_quit {
            event_loop.exit();
        }
    }
}

impl ApplicationHandler<Message> for Viewer<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.app.is_none() {
            match App::new(event_loop, self.args, self.proxy.clone()) {
                Ok(app) => self.app = Some(app),
                Err(error) => {
                    self.result = Err(error);
                    event_loop.exit();
                }
            }
        }
    }

    fn new_events(&mut self, _: &ActiveEventLoop, cause: StartCause) {
        if let (StartCause::ResumeTimeReached { .. }, Some(app)) = (cause, &mut self.app) {
            app.next_repaint_time = None;
            app.window.request_redraw();
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, message: Message) {
        self.run_handler(event_loop, |app| app.handle_message(message));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.run_handler(event_loop, |app| app.handle_window_event(event));
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let next_repaint_time = self.app.as_ref().and_then(|app| app.next_repaint_time);
        event_loop.set_control_flow(next_repaint_time.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    /// The clipboard and the swapchain must be dropped while the display connection is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.app = None;
    }
}
