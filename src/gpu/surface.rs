//! A window's `VkSurfaceKHR`, and the swapchain parameters that a physical device supports for it.

use std::mem;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::{khr, vk};
use glam::UVec2;
use raw_window_handle::{HandleError, HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};

use super::device::DeviceOptions;
use super::instance::Instance;
use crate::error::{Error, Result};

/// In order of preference. The output image is already sRGB-encoded, so the swapchain needs a UNORM format, which the
/// specification requires beside every `_SRGB` surface format.
const FORMATS: [vk::Format; 7] = [
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_UNORM,
    vk::Format::A8B8G8R8_UNORM_PACK32,
    vk::Format::A2B10G10R10_UNORM_PACK32,
    vk::Format::A2R10G10B10_UNORM_PACK32,
    vk::Format::R16G16B16A16_UNORM,
    vk::Format::R5G6B5_UNORM_PACK16,
];

/// A native window, such as winit's.
pub trait Window: HasDisplayHandle + HasWindowHandle + Send + Sync {}

impl<T: HasDisplayHandle + HasWindowHandle + Send + Sync> Window for T {}

/// The parameters of `VkSwapchainCreateInfoKHR` that depend on the surface.
#[derive(Clone, Copy, PartialEq)]
pub struct SwapchainConfig {
    pub format: vk::Format,
    pub extent: UVec2,
    pub min_image_count: u32,
    pub pre_transform: vk::SurfaceTransformFlagsKHR,
    pub composite_alpha: vk::CompositeAlphaFlagsKHR,
    pub present_mode: vk::PresentModeKHR,
}

pub struct Surface {
    pub instance: Arc<Instance>,
    /// Null between `destroy_handle` and `create_handle`.
    pub raw: vk::SurfaceKHR,
    extension: khr::surface::Instance,
    window: Arc<dyn Window>,
}

impl Surface {
    /// Creates an instance with the extensions that `window` requires, and the surface.
    pub fn new(window: Arc<dyn Window>, options: &DeviceOptions) -> Result<Self> {
        let instance = Arc::new(Instance::new(options, Some(get_raw_handles(&*window)?.0))?);
        let extension = khr::surface::Instance::new(&instance.entry, &instance.raw);
        let mut surface = Self { instance, raw: vk::SurfaceKHR::null(), extension, window };
        surface.create_handle()?;
        Ok(surface)
    }

    pub fn create_handle(&mut self) -> Result<()> {
        let (display, window) = get_raw_handles(&*self.window)?;
        // SAFETY: `self.window` keeps both handles valid until the surface is destroyed.
        self.raw =
            unsafe { ash_window::create_surface(&self.instance.entry, &self.instance.raw, display, window, None) }?;
        Ok(())
    }

    /// # Safety
    ///
    /// Every swapchain of this surface must have been destroyed.
    pub unsafe fn destroy_handle(&mut self) {
        // SAFETY: the caller's guarantee; a null handle is allowed.
        unsafe { self.extension.destroy_surface(mem::take(&mut self.raw), None) };
    }

    pub fn is_wayland(&self) -> bool {
        matches!(get_raw_handles(&*self.window), Ok((RawDisplayHandle::Wayland(_), _)))
    }

    /// The configuration for images of `window_size`, or `None` if `queue_family` cannot present to the surface.
    pub fn query_config(
        &self,
        device: vk::PhysicalDevice,
        queue_family: u32,
        window_size: UVec2,
        vsync: bool,
    ) -> VkResult<Option<SwapchainConfig>> {
        // SAFETY: queries on a live surface; the last three require the first to return true.
        let (capabilities, formats, present_modes) = unsafe {
            if !self.extension.get_physical_device_surface_support(device, queue_family, self.raw)? {
                return Ok(None);
            }
            (
                self.extension.get_physical_device_surface_capabilities(device, self.raw)?,
                self.extension.get_physical_device_surface_formats(device, self.raw)?,
                self.extension.get_physical_device_surface_present_modes(device, self.raw)?,
            )
        };
        let is_supported = |&format: &vk::Format| {
            formats.contains(&vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR })
        };
        let max_image_count = if capabilities.max_image_count == 0 { u32::MAX } else { capabilities.max_image_count };
        // The lowest bit is IDENTITY, or OPAQUE, wherever that is supported.
        let get_lowest_bit = |flags: vk::Flags| flags & flags.wrapping_neg();
        Ok(FORMATS.into_iter().find(is_supported).map(|format| SwapchainConfig {
            format,
            extent: select_extent(&capabilities, window_size),
            min_image_count: capabilities.min_image_count.max(3).min(max_image_count),
            // Frames are not pre-rotated, so the presentation engine must apply `currentTransform`.
            pre_transform: vk::SurfaceTransformFlagsKHR::from_raw(get_lowest_bit(
                capabilities.supported_transforms.as_raw(),
            )),
            composite_alpha: vk::CompositeAlphaFlagsKHR::from_raw(get_lowest_bit(
                capabilities.supported_composite_alpha.as_raw(),
            )),
            present_mode: [vk::PresentModeKHR::MAILBOX, vk::PresentModeKHR::IMMEDIATE]
                .into_iter()
                .find(|mode| !vsync && present_modes.contains(mode))
                .unwrap_or(vk::PresentModeKHR::FIFO),
        }))
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: `Presenter` drops its swapchain before its surface.
        unsafe { self.destroy_handle() };
    }
}

fn get_raw_handles(window: &dyn Window) -> Result<(RawDisplayHandle, RawWindowHandle)> {
    let make_error = |cause: HandleError| Error::Unsupported(format!("cannot get the window's native handle: {cause}"));
    Ok((window.display_handle().map_err(make_error)?.as_raw(), window.window_handle().map_err(make_error)?.as_raw()))
}

/// Most surfaces dictate their extent. On Wayland the swapchain sets it, which a `currentExtent` of `u32::MAX` signals.
fn select_extent(capabilities: &vk::SurfaceCapabilitiesKHR, window_size: UVec2) -> UVec2 {
    let to_uvec2 = |extent: vk::Extent2D| UVec2::new(extent.width, extent.height);
    match to_uvec2(capabilities.current_extent) {
        UVec2::MAX => {
            window_size.clamp(to_uvec2(capabilities.min_image_extent), to_uvec2(capabilities.max_image_extent))
        }
        size => size,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undefined_surface_extent_uses_clamped_window_size() {
        let extent = |width, height| vk::Extent2D { width, height };
        let limits =
            vk::SurfaceCapabilitiesKHR::default().min_image_extent(extent(1, 1)).max_image_extent(extent(4096, 4096));
        let wayland = limits.current_extent(extent(u32::MAX, u32::MAX));

        assert_eq!(select_extent(&wayland, UVec2::new(800, 600)), UVec2::new(800, 600));
        assert_eq!(select_extent(&wayland, UVec2::new(9000, 600)), UVec2::new(4096, 600));
        assert_eq!(select_extent(&limits.current_extent(extent(640, 480)), UVec2::new(800, 600)), UVec2::new(640, 480));
    }
}
