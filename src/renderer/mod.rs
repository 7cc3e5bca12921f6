//! The renderer: persistent state and the output methods. `passes.rs` records the frame.

#[cfg(feature = "formats")]
mod bake;
#[cfg_attr(target_vendor = "apple", path = "capture_unsupported.rs")]
mod capture;
mod passes;
mod voxels;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use bytemuck::Pod;
use glam::Vec2;

use self::capture::Capture;
use self::passes::{FrameInput, Passes, SizedResources};
use crate::error::{Error, Result, ensure};
use crate::frame::{TargetsDesc, View, Viewpoint, create_view_bindings};
use crate::gpu::{Commands, Device, DeviceInfo, DeviceOptions, Presenter, Region, Timings, Window};
use crate::passes::hud::{Hud, HudPass};
use crate::passes::present::present_image;
use crate::passes::taa;
use crate::picture::Picture;
use crate::scene::Scene;
use crate::scene::post::Post;
use crate::scene::sky::Environment;
use crate::settings::{Settings, ViewMode};

/// Timings and counters of the most recent frames.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// GPU times of the newest frame that has finished. It has no passes if the driver returned no valid timestamps.
    pub gpu: Timings,
    /// Preparing and submitting the last frame, without the time spent waiting for the GPU.
    pub cpu_ms: f64,
    /// In the last forward pass. For voxels: in the chunks in view, before the GPU culls their quads.
    pub triangles: u64,
    /// Device memory allocated for buffers and images.
    pub gpu_memory_bytes: u64,
    /// Non-empty voxel chunks generated per wall-clock second, in the last frame that waited for streaming.
    pub chunks_per_second: Option<f64>,
    /// Since the renderer was created. Only a change of the scene or the settings adds any, and not one of the camera.
    pub pipelines_compiled: u64,
}

/// Selects a frame's output format and whether it waits for streaming.
#[derive(Clone, Copy, PartialEq)]
enum FrameMode {
    /// Never waits for streaming.
    Realtime,
    OfflineLdr,
    OfflineFloat,
}

/// State of the previous frame.
struct PreviousFrame {
    scene: Scene,
    settings: Settings,
    culling: Viewpoint,
}

/// Draws [`Scene`]s, into a window or into memory.
pub struct Renderer {
    /// May be changed between any two frames.
    pub settings: Settings,
    /// Drawn over each frame of [`draw`](Self::draw).
    pub hud: Option<Hud>,
    hud_pass: HudPass,
    capture: Option<Capture>,
    cmd: Commands,
    presenter: Option<Presenter>,
    passes: Passes,
    sized_resources: Option<SizedResources>,
    previous_frame: Option<PreviousFrame>,
    frames_since_cut: u32,
    /// Number of consecutive frames with an unchanged scene and settings.
    static_frame_count: u32,
    stats: Stats,
    /// Set after `Error::OutOfMemory` during recording: passes may have marked uploads as done that were never
    /// recorded. The next frame calls `rebuild`.
    needs_rebuild: bool,
}

impl Renderer {
    /// A renderer that needs no display.
    pub fn new(options: &DeviceOptions, settings: Settings) -> Result<Self> {
        Self::from_device(&Device::new(options, None)?, None, settings)
    }

    /// A renderer whose [`draw`](Self::draw) shows each frame in `window`.
    pub fn for_window(window: Arc<impl Window + 'static>, options: &DeviceOptions, settings: Settings) -> Result<Self> {
        let presenter = Presenter::new(window, options)?;
        Self::from_device(&presenter.device.clone(), Some(presenter), settings)
    }

    fn from_device(device: &Arc<Device>, presenter: Option<Presenter>, settings: Settings) -> Result<Self> {
        let mut cmd = Commands::new(device)?;
        let passes = Passes::new(&mut cmd)?;
        Ok(Self {
            settings,
            hud: None,
            hud_pass: HudPass::default(),
            capture: None,
            cmd,
            presenter,
            passes,
            sized_resources: None,
            previous_frame: None,
            frames_since_cut: 0,
            static_frame_count: 0,
            stats: Stats::default(),
            needs_rebuild: false,
        })
    }

    /// The device in use.
    pub fn device(&self) -> &DeviceInfo {
        self.cmd.device.get_info()
    }

    /// Submits one frame without waiting for it, and shows it if there is a window. At a size of zero, does nothing.
    pub fn draw(&mut self, scene: &Scene) -> Result<()> {
        self.render_frame(scene, FrameMode::Realtime)
    }

    /// As [`draw`](Self::draw), but first waits for terrain streaming: use it after a camera cut, or to record video.
    pub fn draw_complete(&mut self, scene: &Scene) -> Result<()> {
        self.render_frame(scene, FrameMode::OfflineLdr)
    }

    /// Draws until streaming and TAA have converged, and returns the sRGB image. Earlier frames have no effect on it.
    pub fn render(&mut self, scene: &Scene) -> Result<Picture<u8>> {
        self.render_until_converged(scene, FrameMode::OfflineLdr)
    }

    /// As [`render`](Self::render), but returns the view mode's float output: linear radiance before tone mapping,
    /// positions, normals or weights. Alpha is 1 on a surface and 0 on sky.
    pub fn render_values(&mut self, scene: &Scene) -> Result<Picture<f32>> {
        self.render_until_converged(scene, FrameMode::OfflineFloat)
    }

    /// Waits for the last frame of [`draw`](Self::draw) and returns it.
    pub fn screenshot(&mut self) -> Result<Picture<u8>> {
        ensure!(
            self.sized_resources
                .as_ref()
                .is_some_and(|resources| resources.has_output && !resources.targets.desc.skip_tonemap),
            "no frame has been drawn"
        );
        self.read_back_output()
    }

    /// Resets the temporal history (TAA and auto exposure). Large rotations and framing changes are detected as camera
    /// cuts; call it after any other camera jump.
    pub fn cut(&mut self) {
        self.frames_since_cut = 0;
        self.static_frame_count = 0;
    }

    /// Whether TAA and streaming have converged, so that drawing the same scene again would not improve the image.
    pub fn is_settled(&self) -> bool {
        self.count_frames_to_converge() == 0
    }

    fn count_frames_to_converge(&self) -> u32 {
        let taa = self.sized_resources.as_ref().is_some_and(|sized_resources| sized_resources.targets.desc.taa);
        (if taa { taa::JITTER_FRAME_COUNT } else { 1 }).saturating_sub(self.static_frame_count)
    }

    /// Saves a RenderDoc capture of the frame `delay` frames from now or, with `None`, of the frame in which the image
    /// converges. RenderDoc must have started the program, or have been loaded by [`DeviceOptions::renderdoc`].
    pub fn capture(&mut self, path: impl AsRef<Path>, delay: Option<u32>) -> Result<()> {
        self.capture = Some(Capture::new(path.as_ref(), delay)?);
        Ok(())
    }

    /// Whether the frame requested by [`capture`](Self::capture) has not been drawn yet.
    pub fn is_capture_pending(&self) -> bool {
        self.capture.is_some()
    }

    /// Drops all resources derived from the scene. The next frames upload, generate and shadow it again.
    pub fn rebuild(&mut self) -> Result<()> {
        self.passes = Passes::new(&mut self.cmd)?;
        self.needs_rebuild = false;
        self.cut();
        Ok(())
    }

    /// Waits for every frame that was submitted.
    pub fn finish(&mut self) -> Result<()> {
        self.cmd.submit_and_wait()
    }

    /// Returns the timings and counters of the most recent frames.
    pub fn stats(&self) -> Stats {
        Stats {
            gpu: self.cmd.timings.clone(),
            gpu_memory_bytes: self.cmd.device.get_memory_bytes(),
            pipelines_compiled: self.cmd.get_compiled_pipeline_count(),
            ..self.stats.clone()
        }
    }

    fn render_until_converged<T: Pod>(&mut self, scene: &Scene, frame_mode: FrameMode) -> Result<Picture<T>> {
        ensure!(
            self.settings.size.min_element() > 0,
            "`settings.size` must be at least 1x1, got {}",
            self.settings.size
        );
        self.cut();
        while !self.is_settled() {
            self.render_frame(scene, frame_mode)?;
        }
        self.read_back_output()
    }

    fn read_back_output<T: Pod>(&mut self) -> Result<Picture<T>> {
        let output_image = &self.sized_resources.as_ref().expect("a frame was drawn").targets.output_image;
        let pixels =
            self.cmd.read_back_image(output_image, Region::from_image(output_image))?.wait_for_data(&mut self.cmd)?;
        Ok(Picture { size: output_image.get_size(), pixels })
    }

    fn render_frame(&mut self, scene: &Scene, frame_mode: FrameMode) -> Result<()> {
        if self.settings.size.min_element() == 0 {
            return Ok(());
        }
        if self.needs_rebuild {
            self.rebuild()?;
            self.cmd.submit_and_wait()?; // Frees the old passes' resources.
        }
        let desc = self.prepare_sized_resources(scene, frame_mode)?;
        let is_converging_frame = self.count_frames_to_converge() <= 1;
        match self.capture.take_if(|capture| capture.delay.map_or(is_converging_frame, |delay| delay == 0)) {
            Some(capture) => capture.capture_frame(|| self.submit_frame(scene, desc, frame_mode)),
            None => {
                self.capture.iter_mut().flat_map(|capture| &mut capture.delay).for_each(|delay| *delay -= 1);
                self.submit_frame(scene, desc, frame_mode)
            }
        }
        .inspect_err(|error| {
            self.needs_rebuild = matches!(error, Error::OutOfMemory);
            self.cut(); // The TAA history may hold the failed frame.
        })
    }

    fn submit_frame(&mut self, scene: &Scene, desc: TargetsDesc, frame_mode: FrameMode) -> Result<()> {
        let (start, initial_wait_duration) = (Instant::now(), self.cmd.wait_duration);
        let changed = self
            .previous_frame
            .as_ref()
            .is_none_or(|previous_frame| previous_frame.scene != *scene || previous_frame.settings != self.settings);
        if changed {
            scene.validate()?;
        }
        let view = self.create_view(scene, desc, frame_mode)?;

        let sized_resources = self.sized_resources.as_mut().expect("prepare_sized_resources has run");
        let previous = self.previous_frame.as_ref().map_or(scene, |previous_frame| &previous_frame.scene);
        self.passes.terrain.prepare_frame(&mut self.cmd, &view, scene, previous)?;
        let (input, submission_count) =
            (FrameInput { scene, previous, changed, view: &view }, self.cmd.get_submission_count());
        let result = self.passes.record_frame(&mut self.cmd, sized_resources, input)?;
        sized_resources.has_output = true;
        assert_eq!(self.cmd.get_submission_count(), submission_count, "a pass submitted while the frame was recorded");
        if let Some(hud) = self.hud.as_ref().filter(|_| frame_mode == FrameMode::Realtime) {
            self.hud_pass.draw_hud(&mut self.cmd, hud, &sized_resources.targets.output_image)?;
        }
        let is_presented = match self.presenter.as_mut().filter(|_| frame_mode != FrameMode::OfflineFloat) {
            Some(presenter) => {
                present_image(&mut self.cmd, presenter, &sized_resources.targets.output_image, self.settings.vsync)?
            }
            None => self.cmd.submit().map(|()| true)?,
        };

        if changed {
            self.previous_frame =
                Some(PreviousFrame { scene: scene.clone(), settings: self.settings.clone(), culling: view.culling });
        }
        // A frame that waited for streaming is complete, so it counts as the first static frame.
        let static_frame_count = if result.is_changing {
            u32::from(view.wait_for_streaming)
        } else {
            self.static_frame_count.saturating_add(1)
        };
        self.static_frame_count = if is_presented { static_frame_count } else { 0 };
        self.frames_since_cut = self.frames_since_cut.wrapping_add(1);
        self.stats.triangles = result.triangles;
        self.stats.chunks_per_second = self.passes.terrain.get_voxels().and_then(|voxels| voxels.chunks_per_second);
        self.stats.cpu_ms =
            1e3 * start.elapsed().saturating_sub(self.cmd.wait_duration - initial_wait_duration).as_secs_f64();
        Ok(())
    }

    /// Validates the settings, and recreates the size-dependent resources if their description changed.
    fn prepare_sized_resources(&mut self, scene: &Scene, frame_mode: FrameMode) -> Result<TargetsDesc> {
        let (settings, device) = (&self.settings, self.cmd.device.get_info());
        settings.validate(self.cmd.device.get_limits().max_image_dimension2_d)?;
        if !device.msaa.contains(&settings.msaa) {
            let DeviceInfo { name, msaa, .. } = device;
            return Err(Error::Unsupported(format!(
                "{name} has no {}x MSAA: choose --msaa from {msaa:?}",
                settings.msaa
            )));
        }
        let (disables_antialiasing, is_float_output) =
            (settings.view.disables_antialiasing(), frame_mode == FrameMode::OfflineFloat);
        let is_post_processed = settings.view.is_lit() && !is_float_output && scene.post != Post::OFF;
        let desc = TargetsDesc {
            size: if disables_antialiasing { settings.size } else { settings.internal_size() },
            output_size: settings.size,
            samples: if disables_antialiasing { 1 } else { settings.msaa },
            taa: settings.taa && !disables_antialiasing || settings.view == ViewMode::Motion,
            use_fp32: disables_antialiasing || is_float_output,
            skip_tonemap: is_float_output,
            has_coverage: is_post_processed && matches!(scene.environment, Environment::Flat(_)),
        };
        if self.sized_resources.as_ref().is_none_or(|sized_resources| sized_resources.targets.desc != desc) {
            // Free the old images first: at high settings both sets may not fit in memory.
            if self.sized_resources.take().is_some() {
                self.cmd.submit_and_wait()?;
            }
            self.sized_resources = Some(SizedResources::new(&self.cmd, desc)?);
            self.cut();
        }
        Ok(desc)
    }

    fn create_view(&mut self, scene: &Scene, desc: TargetsDesc, frame_mode: FrameMode) -> Result<View> {
        let (camera, mode) = (Viewpoint::new(&scene.camera, desc.size), self.settings.view.clone());
        let previous_camera = self
            .previous_frame
            .as_ref()
            .map_or(camera, |previous_frame| Viewpoint::new(&previous_frame.scene.camera, desc.size));
        if self.previous_frame.as_ref().is_some_and(|previous_frame| {
            scene.camera.is_cut_from(&previous_frame.scene.camera) || previous_frame.settings.view != mode
        }) {
            self.cut();
        }
        let culling = self
            .previous_frame
            .as_ref()
            .filter(|_| self.settings.freeze_culling)
            .map_or(camera, |previous_frame| previous_frame.culling);
        let (frame, jitter) = match desc.taa {
            true => (self.frames_since_cut, taa::compute_jitter(self.frames_since_cut, desc.samples)),
            false => (0, Vec2::ZERO),
        };
        let (bindings, _uniform) =
            create_view_bindings(&mut self.cmd, [&camera, &previous_camera], &mode, frame, jitter)?;
        Ok(View {
            camera,
            culling,
            mode,
            is_cut: self.frames_since_cut == 0,
            wait_for_streaming: frame_mode != FrameMode::Realtime,
            bindings,
            _uniform,
        })
    }
}
