//! One `VkSwapchainKHR` with its images and semaphores. `presenter.rs` decides when to replace it.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::{khr, vk};

use super::commands::FRAMES_IN_FLIGHT;
use super::device::Device;
use super::image::{Attachment, ImageDesc};
use super::surface::{Surface, SwapchainConfig};

/// An acquired image. The submission that writes it waits for one semaphore and signals the other.
pub struct SwapchainImage {
    pub raw: vk::Image,
    pub attachment: Attachment,
    pub image_available: vk::Semaphore,
    pub render_finished: vk::Semaphore,
    index: u32,
}

pub struct Swapchain {
    pub config: SwapchainConfig,
    /// Whether any acquire or present has returned `VK_SUBOPTIMAL_KHR`.
    pub is_suboptimal: bool,
    device: Arc<Device>,
    extension: khr::swapchain::Device,
    raw: vk::SwapchainKHR,
    images: Vec<(vk::Image, Attachment)>,
    /// One for each frame in flight, the least recently used first.
    image_available_semaphores: Vec<vk::Semaphore>,
    /// One for each image: only acquiring an image again proves that its last present has stopped waiting.
    render_finished_semaphores: Vec<vk::Semaphore>,
}

impl Swapchain {
    /// `config` comes from `surface`, which has no other swapchain and outlives this one.
    pub fn new(device: &Arc<Device>, surface: &Surface, config: SwapchainConfig) -> VkResult<Self> {
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.raw)
            .min_image_count(config.min_image_count)
            .image_format(config.format)
            .image_extent(vk::Extent2D { width: config.extent.x, height: config.extent.y })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(config.pre_transform)
            .composite_alpha(config.composite_alpha)
            .present_mode(config.present_mode)
            .clipped(true);
        let extension = khr::swapchain::Device::new(&device.instance.raw, &device.raw);
        // SAFETY: `info` is within the surface's capabilities.
        let raw = device.set_debug_name(unsafe { extension.create_swapchain(&info, None) }?, "swapchain");

        // From here on `drop` cleans up after a failure.
        let mut this = Self {
            config,
            is_suboptimal: false,
            device: device.clone(),
            extension,
            raw,
            images: Vec::new(),
            image_available_semaphores: Vec::new(),
            render_finished_semaphores: Vec::new(),
        };
        let create_semaphore = |name| {
            // SAFETY: a binary semaphore with no flags.
            unsafe { device.raw.create_semaphore(&Default::default(), None) }
                .map(|raw| device.set_debug_name(raw, name))
        };
        for _ in 0..FRAMES_IN_FLIGHT {
            this.image_available_semaphores.push(create_semaphore("image available")?);
        }
        let desc = ImageDesc::new(config.format, config.extent);
        // SAFETY: the swapchain is live.
        for image in unsafe { this.extension.get_swapchain_images(raw) }? {
            let info = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(desc.format);
            // SAFETY: the view has the image's format.
            let view = unsafe { device.raw.create_image_view(&info.subresource_range(desc.get_full_range()), None) }?;
            let attachment = Attachment { view: device.set_debug_name(view, "swapchain image"), desc };
            this.images.push((device.set_debug_name(image, "swapchain image"), attachment));
            this.render_finished_semaphores.push(create_semaphore("render finished")?);
        }
        Ok(this)
    }

    /// Blocks until an image is free. The caller submits once and presents the image before it acquires another.
    pub fn acquire_image(&mut self) -> VkResult<SwapchainImage> {
        let image_available = self.image_available_semaphores[0];
        // SAFETY: the submission that last waited for this semaphore has finished, as `Commands` waited for it.
        let (index, is_suboptimal) =
            unsafe { self.extension.acquire_next_image(self.raw, u64::MAX, image_available, vk::Fence::null()) }?;
        self.is_suboptimal |= is_suboptimal;
        self.image_available_semaphores.rotate_left(1);
        let ((raw, attachment), render_finished) =
            (self.images[index as usize], self.render_finished_semaphores[index as usize]);
        Ok(SwapchainImage { raw, attachment, image_available, render_finished, index })
    }

    pub fn present_image(&mut self, image: SwapchainImage) -> VkResult<()> {
        let (semaphores, swapchains, indices) = ([image.render_finished], [self.raw], [image.index]);
        let info =
            vk::PresentInfoKHR::default().wait_semaphores(&semaphores).swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the image is acquired and in the present layout, and the queue is used from one thread only.
        self.is_suboptimal |= unsafe { self.extension.queue_present(self.device.queue, &info) }?;
        Ok(())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.device.wait_idle();
        // SAFETY: the device is idle, so no queue operation uses the images or the semaphores.
        unsafe {
            self.images.iter().for_each(|(_, attachment)| self.device.raw.destroy_image_view(attachment.view, None));
            self.extension.destroy_swapchain(self.raw, None);
            for &semaphore in self.image_available_semaphores.iter().chain(&self.render_finished_semaphores) {
                self.device.raw.destroy_semaphore(semaphore, None);
            }
        }
    }
}
