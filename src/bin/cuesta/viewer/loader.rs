//! Loads scenes on a worker thread, one at a time, and watches their input files.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use cuesta::{CancellationToken, Error, LoadedScene, Result};
use winit::event_loop::EventLoopProxy;

use super::Message;
use super::watcher::{InputSnapshot, Watcher};
use crate::scene_options::SceneArgs;

pub struct Request {
    pub args: SceneArgs,
    /// Whether the result is merged with the scene that is shown.
    pub is_reload: bool,
}

pub struct Loader {
    pub proxy: EventLoopProxy<Message>,
    /// The newest request, until it has finished.
    pending: Option<Request>,
    /// The token of the running load. If it is cancelled, `pending` starts when that load ends.
    running: Option<CancellationToken>,
    pub progress: f32,
    /// The inputs of the last load that started, or those given to `watch_inputs` since.
    snapshot: Arc<InputSnapshot>,
    watcher: Option<Watcher>,
}

impl Loader {
    pub fn new(proxy: EventLoopProxy<Message>) -> Self {
        Self { proxy, pending: None, running: None, progress: 0.0, snapshot: Arc::default(), watcher: None }
    }

    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// Supersedes any earlier request.
    pub fn request_load(&mut self, request: Request) {
        (self.pending, self.progress, self.watcher) = (Some(request), 0.0, None);
        match &self.running {
            Some(token) => token.cancel(),
            None => self.start_pending(),
        }
    }

    /// Restarts a pending load, or else reloads the scene that `shown_args` describes.
    pub fn request_reload(&mut self, shown_args: &SceneArgs) {
        let opening = self.pending.take().filter(|request| !request.is_reload);
        self.request_load(opening.unwrap_or_else(|| Request { args: shown_args.clone(), is_reload: true }));
    }

    fn start_pending(&mut self) {
        let Some(request) = &self.pending else { return };
        let (args, proxy) = (request.args.clone(), self.proxy.clone());
        let token = self.running.insert(CancellationToken::default()).clone();
        thread::spawn(move || {
            // Later loads wait for this one's result, so there must be one.
            let result = catch_unwind(AssertUnwindSafe(|| load_scene(&args, token, &proxy)));
            let result = result.unwrap_or_else(|_| Err(Error::Invalid("loading panicked: see standard error".into())));
            _ = proxy.send_event(Message::Loaded(Box::new(result)));
        });
    }

    /// Call it when a load has ended. Returns its request and its inputs, unless a newer request has superseded it.
    pub fn finish_load(&mut self) -> Option<(Request, Arc<InputSnapshot>)> {
        if self.running.take()?.is_cancelled() {
            self.start_pending();
            return None;
        }
        Some((self.pending.take()?, self.snapshot.clone()))
    }

    /// Sends [`Message::SourcesChanged`] once the files differ from `snapshot`.
    pub fn watch_inputs(&mut self, snapshot: Arc<InputSnapshot>) {
        // The superseding load sends its own snapshot.
        if self.running.as_ref().is_some_and(CancellationToken::is_cancelled) {
            return;
        }
        let proxy = self.proxy.clone();
        self.watcher = Some(Watcher::new(snapshot.clone(), move || _ = proxy.send_event(Message::SourcesChanged)));
        self.snapshot = snapshot;
    }
}

/// Sending fails only once the window has closed.
fn load_scene(args: &SceneArgs, token: CancellationToken, proxy: &EventLoopProxy<Message>) -> Result<LoadedScene> {
    // The snapshot must precede every read, that of the scene file too, and the scene file decides what it covers.
    let mut snapshot = InputSnapshot::default();
    let mut file = loop {
        let (inputs, file) = args.parse_scene();
        if inputs == snapshot.files {
            break file;
        }
        snapshot = InputSnapshot::new(inputs);
    };
    _ = proxy.send_event(Message::InputsListed(Arc::new(snapshot)));
    if let Ok(Some(file)) = &mut file {
        file.cancellation = token;
    }
    args.load_with_progress(file?, &|fraction| _ = proxy.send_event(Message::Progress(fraction as f32)))
}
