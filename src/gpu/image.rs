//! Images, their views, and samplers.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use ash::vk;
use glam::UVec2;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use super::barrier::AccessState;
use super::device::{Device, RetiredResource};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageDesc {
    pub format: vk::Format,
    pub size: UVec2,
    /// Must match the declaration in shaders.
    view_type: vk::ImageViewType,
    pub(super) layer_count: u32,
    pub(super) depth: u32,
    pub mip_count: u32,
    pub samples: u32,
    usage: vk::ImageUsageFlags,
}

impl ImageDesc {
    /// A 2D image that can be sampled and copied.
    pub fn new(format: vk::Format, size: UVec2) -> Self {
        let usage =
            vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        Self {
            format,
            size,
            view_type: vk::ImageViewType::TYPE_2D,
            layer_count: 1,
            depth: 1,
            mip_count: 1,
            samples: 1,
            usage,
        }
    }

    /// Adds `STORAGE` usage.
    pub fn with_storage_usage(self) -> Self {
        Self { usage: self.usage | vk::ImageUsageFlags::STORAGE, ..self }
    }

    /// Adds color or depth attachment usage, with `samples` samples per pixel.
    pub fn with_attachment_usage(self, samples: u32) -> Self {
        use vk::ImageUsageFlags as Usage;
        let attachment = if self.is_depth() { Usage::DEPTH_STENCIL_ATTACHMENT } else { Usage::COLOR_ATTACHMENT };
        Self { usage: self.usage | attachment, samples, ..self }
    }

    pub fn with_array_layers(self, layer_count: u32) -> Self {
        Self { view_type: vk::ImageViewType::TYPE_2D_ARRAY, layer_count, ..self }
    }

    pub fn with_depth(self, depth: u32) -> Self {
        Self { view_type: vk::ImageViewType::TYPE_3D, depth, ..self }
    }

    /// With a full mip chain.
    pub fn with_mip_chain(self) -> Self {
        Self { mip_count: self.size.max_element().ilog2() + 1, ..self }
    }

    fn is_depth(&self) -> bool {
        matches!(self.format, vk::Format::D16_UNORM | vk::Format::D32_SFLOAT)
    }

    pub(super) fn get_level_size(&self, level: u32) -> UVec2 {
        (self.size >> level).max(UVec2::ONE)
    }

    pub(super) fn get_full_range(&self) -> vk::ImageSubresourceRange {
        let aspect = if self.is_depth() { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(self.mip_count)
            .layer_count(self.layer_count)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Sampler {
    /// Clamped. Also the one to give for `texelFetch`.
    Nearest,
    /// Clamped, trilinear.
    Linear,
    LinearRepeat,
    /// Clamped, 8x anisotropic.
    Anisotropic,
    /// Bilinear comparison: 1 where the reference is at least as near as the reversed depth stored.
    Shadow,
}

impl Sampler {
    pub(super) const ALL: [Self; 5] =
        [Self::Nearest, Self::Linear, Self::LinearRepeat, Self::Anisotropic, Self::Shadow];

    /// A software device gets no anisotropy: lavapipe's visits every texel of a pixel's footprint, for minutes a frame.
    pub(super) fn get_create_info(self, is_software: bool) -> vk::SamplerCreateInfo<'static> {
        let filter = if matches!(self, Self::Nearest) { vk::Filter::NEAREST } else { vk::Filter::LINEAR };
        let is_single_level = matches!(self, Self::Nearest | Self::Shadow);
        let is_repeating = matches!(self, Self::LinearRepeat);
        let address = if is_repeating { vk::SamplerAddressMode::REPEAT } else { vk::SamplerAddressMode::CLAMP_TO_EDGE };
        vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(if is_single_level { vk::SamplerMipmapMode::NEAREST } else { vk::SamplerMipmapMode::LINEAR })
            .address_mode_u(address)
            .address_mode_v(address)
            .address_mode_w(address)
            .anisotropy_enable(!is_software && matches!(self, Self::Anisotropic))
            .max_anisotropy(8.0)
            .compare_enable(matches!(self, Self::Shadow))
            .compare_op(vk::CompareOp::GREATER_OR_EQUAL)
            .max_lod(vk::LOD_CLAMP_NONE)
    }
}

/// An image as a `sampler*` binding. It must be in one of the reading [`AccessState`]s when the shader runs.
#[derive(Clone, Copy)]
pub struct Sampled(pub(super) vk::DescriptorImageInfo);

/// An image as an `image*` binding. It must be in [`AccessState::COMPUTE_WRITE`] when the shader runs.
#[derive(Clone, Copy)]
pub struct Storage(pub(super) vk::DescriptorImageInfo);

/// A view of one image layer, as a render attachment.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub(super) view: vk::ImageView,
    pub(super) desc: ImageDesc,
}

pub struct Image {
    device: Arc<Device>,
    name: String,
    pub(super) raw: vk::Image,
    memory: Allocation,
    desc: ImageDesc,
    view: vk::ImageView,
    /// Subresource views by mip level and optional layer, created on first use.
    subresource_views: RefCell<HashMap<(u32, Option<u32>), vk::ImageView>>,
    /// Source state of the next barrier. With one queue, recording order is execution order.
    pub(super) last_access: Cell<AccessState>,
}

impl Image {
    pub fn new(device: &Arc<Device>, name: &str, desc: ImageDesc) -> Result<Self> {
        let is_volume = desc.view_type == vk::ImageViewType::TYPE_3D;
        let info = vk::ImageCreateInfo::default()
            .image_type(if is_volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D })
            .format(desc.format)
            .extent(vk::Extent3D { width: desc.size.x, height: desc.size.y, depth: desc.depth })
            .mip_levels(desc.mip_count)
            .array_layers(desc.layer_count)
            .samples(vk::SampleCountFlags::from_raw(desc.samples))
            .usage(desc.usage);
        // SAFETY: callers keep to the device's limits, and the memory is allocated to the image's own requirements.
        let mut image = unsafe {
            let raw = device.set_debug_name(device.raw.create_image(&info, None)?, name);
            let mut image = Self {
                device: device.clone(),
                name: name.to_owned(),
                raw,
                memory: Allocation::default(),
                desc,
                view: vk::ImageView::null(),
                subresource_views: RefCell::default(),
                last_access: Cell::new(AccessState::NONE),
            };
            image.memory = device.allocate_memory(
                name,
                device.raw.get_image_memory_requirements(raw),
                MemoryLocation::GpuOnly,
                false,
            )?;
            device.raw.bind_image_memory(raw, image.memory.memory(), image.memory.offset())?;
            image
        };
        image.view = image.create_view(name, desc.view_type, desc.get_full_range())?;
        Ok(image)
    }

    pub fn get_desc(&self) -> ImageDesc {
        self.desc
    }

    pub fn get_size(&self) -> UVec2 {
        self.desc.size
    }

    pub fn as_sampled(&self, sampler: Sampler) -> Sampled {
        let (sampler, image_layout) =
            (self.device.samplers[sampler as usize], vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL);
        Sampled(vk::DescriptorImageInfo { sampler, image_view: self.view, image_layout })
    }

    /// For an image with no mips.
    pub fn as_storage(&self) -> Storage {
        Storage(vk::DescriptorImageInfo::default().image_view(self.view).image_layout(vk::ImageLayout::GENERAL))
    }

    pub fn get_storage_level(&self, level: u32) -> Result<Storage> {
        Ok(Storage(self.as_storage().0.image_view(self.get_subresource_view(level, None)?)))
    }

    pub fn as_attachment(&self) -> Attachment {
        Attachment { view: self.view, desc: self.desc }
    }

    pub fn get_layer_attachment(&self, layer: u32) -> Result<Attachment> {
        Ok(Attachment { view: self.get_subresource_view(0, Some(layer))?, desc: self.desc })
    }

    fn get_subresource_view(&self, level: u32, layer: Option<u32>) -> Result<vk::ImageView> {
        if let Some(&view) = self.subresource_views.borrow().get(&(level, layer)) {
            return Ok(view);
        }
        let range = self.desc.get_full_range().base_mip_level(level).level_count(1);
        let view = match layer {
            Some(layer) => {
                let range = range.base_array_layer(layer).layer_count(1);
                self.create_view(&format!("{} layer {layer}", self.name), vk::ImageViewType::TYPE_2D, range)?
            }
            None => self.create_view(&format!("{} level {level}", self.name), self.desc.view_type, range)?,
        };
        self.subresource_views.borrow_mut().insert((level, layer), view);
        Ok(view)
    }

    fn create_view(
        &self,
        name: &str,
        kind: vk::ImageViewType,
        range: vk::ImageSubresourceRange,
    ) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default().image(self.raw).view_type(kind).format(self.desc.format);
        // SAFETY: the image is bound to memory, and the view has its format.
        Ok(self
            .device
            .set_debug_name(unsafe { self.device.raw.create_image_view(&info.subresource_range(range), None) }?, name))
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.subresource_views
            .take()
            .into_values()
            .chain([self.view])
            .for_each(|view| self.device.defer_destruction(RetiredResource::View(view)));
        self.device.defer_destruction(RetiredResource::Image(self.raw, mem::take(&mut self.memory)));
    }
}
