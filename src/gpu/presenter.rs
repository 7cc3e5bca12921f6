//! Presents frames, and recovers from each result of acquire and present. `docs/presentation.md` has the table.

use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use glam::UVec2;

use super::barrier::AccessState;
use super::commands::Commands;
use super::device::{Device, DeviceOptions};
use super::render::{LoadOp, Pass, RenderTarget};
use super::surface::{Surface, Window};
use super::swapchain::Swapchain;
use crate::error::{Error, Result};

/// Per frame. A surface that is being resized can invalidate several new swapchains in a row.
const MAX_PRESENT_ATTEMPTS: u32 = 8;

/// Why one attempt to present failed.
enum PresentError {
    /// A new swapchain may succeed.
    OutOfDate,
    /// A new surface and swapchain may succeed.
    SurfaceLost,
    Other(Error),
}

impl From<vk::Result> for PresentError {
    fn from(result: vk::Result) -> Self {
        match result {
            // An acquire with no timeout must not return TIMEOUT or NOT_READY; either means that it has no image.
            vk::Result::ERROR_OUT_OF_DATE_KHR | vk::Result::TIMEOUT | vk::Result::NOT_READY => Self::OutOfDate,
            vk::Result::ERROR_SURFACE_LOST_KHR => Self::SurfaceLost,
            other => Self::Other(other.into()),
        }
    }
}

impl From<Error> for PresentError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub struct Presenter {
    pub device: Arc<Device>,
    /// Declared before `surface`, so that it is dropped first.
    swapchain: Option<Swapchain>,
    surface: Surface,
    /// The window size and vsync setting of the last frame.
    requested: (UVec2, bool),
    /// Whether `swapchain` replaced a suboptimal one with the same configuration. Some drivers return
    /// `VK_SUBOPTIMAL_KHR` for every swapchain, so that is tried once only.
    has_retried_config: bool,
}

impl Presenter {
    /// Creates the surface of `window`, and then a device that can present to it.
    pub fn new(window: Arc<dyn Window>, options: &DeviceOptions) -> Result<Self> {
        let surface = Surface::new(window, options)?;
        let device = Device::new(options, Some(&surface))?;
        Ok(Self { device, swapchain: None, surface, requested: Default::default(), has_retried_config: false })
    }

    /// Has `draw` fill a swapchain image, submits the recording and presents. Returns false if the frame was dropped
    /// because the surface has no area or keeps changing; that never happens on Wayland.
    pub fn present_frame(
        &mut self,
        cmd: &mut Commands,
        window_size: UVec2,
        vsync: bool,
        draw: &dyn Fn(&mut Pass) -> Result<()>,
    ) -> Result<bool> {
        for _ in 0..MAX_PRESENT_ATTEMPTS {
            let error = match self.update_swapchain(window_size, vsync).and_then(|()| self.try_present(cmd, draw)) {
                Ok(is_presented) => return Ok(is_presented),
                Err(error) => error,
            };
            // Any failure can leave an image acquired or a semaphore signaled, so the swapchain is never reused.
            self.swapchain = None;
            match error {
                PresentError::OutOfDate => {}
                // SAFETY: its swapchain has just been destroyed.
                PresentError::SurfaceLost => unsafe { self.surface.destroy_handle() },
                PresentError::Other(error) => return Err(error),
            }
        }
        cmd.submit()?;
        // A Wayland client that waits for a frame callback gets none without a present, and would never redraw.
        if self.surface.is_wayland() || self.surface.raw == vk::SurfaceKHR::null() {
            return Err(Error::Driver(format!(
                "presenting failed with {MAX_PRESENT_ATTEMPTS} new swapchains in a row"
            )));
        }
        Ok(false)
    }

    fn try_present(
        &mut self,
        cmd: &mut Commands,
        draw: &dyn Fn(&mut Pass) -> Result<()>,
    ) -> Result<bool, PresentError> {
        let Some(swapchain) = &mut self.swapchain else {
            cmd.submit()?;
            return Ok(false);
        };
        let start = Instant::now();
        let acquired = swapchain.acquire_image();
        cmd.wait_duration += start.elapsed();
        let image = acquired?;

        let range = image.attachment.desc.get_full_range();
        cmd.record_image_barrier(image.raw, range, AccessState::ACQUIRED, AccessState::COLOR_ATTACHMENT_WRITE);
        let target = RenderTarget { color: Some((image.attachment, LoadOp::DontCare)), ..RenderTarget::default() };
        // Submit even if `draw` fails: the recording refers to the image, and its semaphore needs a wait.
        let draw_result = cmd.record_render_pass("present", target, draw);
        cmd.record_image_barrier(image.raw, range, AccessState::COLOR_ATTACHMENT_WRITE, AccessState::PRESENT);
        let [wait, signal] = [image.image_available, image.render_finished].map(|semaphore| {
            let stage = vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT;
            vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(stage)
        });
        cmd.submit_with_semaphores(&[wait], &[signal])?;
        draw_result?;
        swapchain.present_image(image)?;
        Ok(true)
    }

    /// Makes `self.swapchain` match the surface; `None` if the surface has no area.
    fn update_swapchain(&mut self, window_size: UVec2, vsync: bool) -> Result<(), PresentError> {
        let is_optimal = self.swapchain.as_ref().is_some_and(|swapchain| !swapchain.is_suboptimal);
        if is_optimal && self.requested == (window_size, vsync) {
            return Ok(());
        }
        self.requested = (window_size, vsync);
        if self.surface.raw == vk::SurfaceKHR::null() {
            self.surface.create_handle()?;
        }
        let adapter = &self.device.adapter;
        let config = self.surface.query_config(adapter.raw, adapter.queue_family, window_size, vsync)?;
        let config = config.ok_or_else(|| adapter.make_present_unsupported_error())?;

        let is_unchanged = self.swapchain.as_ref().is_some_and(|swapchain| swapchain.config == config);
        if is_unchanged && (is_optimal || self.has_retried_config) {
            return Ok(());
        }
        (self.swapchain, self.has_retried_config) = (None, is_unchanged);
        if config.extent.min_element() > 0 {
            self.swapchain = Some(Swapchain::new(&self.device, &self.surface, config)?);
        }
        Ok(())
    }
}
