//! Your own winit window, in which the exhibit's relief rises and falls once.

use std::sync::Arc;
use std::time::Instant;

use cuesta::glam::UVec2;
use cuesta::{DeviceOptions, Renderer, Scene, Settings, exhibit};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

const DURATION_SECONDS: f32 = 6.0;

struct App {
    scene: Scene,
    start: Instant,
    window_and_renderer: Option<(Arc<Window>, Renderer)>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let window = Arc::new(event_loop.create_window(Window::default_attributes()).expect("a window"));
        let renderer = Renderer::for_window(window.clone(), &DeviceOptions::default(), Settings::default());
        self.window_and_renderer = Some((window, renderer.expect("a Vulkan device")));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let progress = self.start.elapsed().as_secs_f32() / DURATION_SECONDS;
        if event == WindowEvent::CloseRequested || progress > 1.0 {
            self.window_and_renderer = None;
            event_loop.exit();
        }
        if let (WindowEvent::RedrawRequested, Some((window, renderer))) = (event, &mut self.window_and_renderer) {
            // Only the height scale changes: the grid and the height map are not uploaded again.
            exhibit::set_height_scale(&mut self.scene, 2.0 * (progress * std::f32::consts::PI).sin());
            renderer.settings.size = UVec2::new(window.inner_size().width, window.inner_size().height);
            renderer.draw(&self.scene).expect("a frame");
            window.request_redraw();
        }
    }
}

fn main() -> Result<(), winit::error::EventLoopError> {
    EventLoop::new()?.run_app(&mut App { scene: exhibit::scene(), start: Instant::now(), window_and_renderer: None })
}
