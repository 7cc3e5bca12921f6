//! Uploads, copies and readbacks.
//!
//! Copies into buffers leave barriers to the caller. Images know their last use, so copies transition them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use bytemuck::Pod;
use glam::UVec2;
use gpu_allocator::MemoryLocation;

use super::barrier::AccessState;
use super::buffer::{Buffer, Slice};
use super::commands::Commands;
use super::device::Device;
use super::image::{Image, ImageDesc};
use crate::error::Result;

const STAGING_BYTES: usize = 1 << 20;
/// The largest offset alignment that Vulkan lets a device ask of a binding.
const ALIGNMENT: usize = 256;

/// A linear allocator over a mapped staging buffer. A full buffer is dropped, and freed after its last use.
pub(super) struct Staging {
    buffer: Buffer<u8>,
    used: usize,
}

impl Staging {
    pub fn new(device: &Arc<Device>, min_bytes: usize) -> Result<Self> {
        Ok(Self {
            buffer: Buffer::new_in_location(device, "uploads", min_bytes.max(STAGING_BYTES), MemoryLocation::CpuToGpu)?,
            used: 0,
        })
    }
}

/// A rectangle of one level of one layer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Region {
    pub origin: UVec2,
    pub size: UVec2,
    pub layer: u32,
    pub level: u32,
}

impl Region {
    /// All of the first level of the first layer.
    pub fn from_image(image: &Image) -> Self {
        Self { size: image.get_size(), ..Self::default() }
    }

    fn to_buffer_image_copy(self, desc: ImageDesc, buffer_offset: u64) -> vk::BufferImageCopy {
        vk::BufferImageCopy::default()
            .buffer_offset(buffer_offset)
            .image_subresource(get_subresource_layers(desc, self.level).base_array_layer(self.layer).layer_count(1))
            .image_offset(vk::Offset3D { x: self.origin.x as i32, y: self.origin.y as i32, z: 0 })
            .image_extent(vk::Extent3D { width: self.size.x, height: self.size.y, depth: desc.depth })
    }
}

fn get_subresource_layers(desc: ImageDesc, level: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default()
        .aspect_mask(desc.get_full_range().aspect_mask)
        .mip_level(level)
        .layer_count(desc.layer_count)
}

/// A pending GPU-to-CPU copy.
pub struct Readback<T> {
    buffer: Buffer<T>,
    submission: u64,
}

impl<T: Pod> Readback<T> {
    /// Returns the data if the submission has completed. Never blocks.
    pub fn poll_data(&self, cmd: &Commands) -> Result<Option<Vec<T>>> {
        let bytes = || {
            &self.buffer.memory.mapped_slice().expect("readback memory is mapped")[..self.buffer.len() * size_of::<T>()]
        };
        Ok((cmd.device.get_completed_timeline_value()? >= self.submission)
            .then(|| bytemuck::pod_collect_to_vec(bytes())))
    }

    /// Submits the command buffer and blocks until the copy has completed.
    pub fn wait_for_data(self, cmd: &mut Commands) -> Result<Vec<T>> {
        cmd.submit_and_wait()?;
        Ok(self.poll_data(cmd)?.expect("the queue is idle"))
    }
}

impl Commands {
    /// Makes `data` visible to this recording's commands, with no barrier. Empty data gives one zeroed element.
    pub fn upload<T: Pod>(&mut self, data: &[T]) -> Result<Slice<T>> {
        let zero = [T::zeroed()];
        let bytes: &[u8] = bytemuck::cast_slice(if data.is_empty() { &zero } else { data });
        if self.staging.used + bytes.len() > self.staging.buffer.len() {
            self.staging = Staging::new(&self.device, bytes.len())?;
        }
        let Staging { buffer, used } = &mut self.staging;
        let range = *used..*used + bytes.len();
        *used = range.end.next_multiple_of(ALIGNMENT);
        buffer.memory.mapped_slice_mut().expect("staging memory is mapped")[range.clone()].copy_from_slice(bytes);
        Ok(buffer.slice(range).cast())
    }

    /// As [`Self::upload`], but the buffer stays valid across submissions until it is dropped.
    pub fn create_uniform_buffer<T: Pod>(&mut self, name: &str, value: T) -> Result<Buffer<T>> {
        let mut buffer = Buffer::new_in_location(&self.device, name, 1, MemoryLocation::CpuToGpu)?;
        buffer.memory.mapped_slice_mut().expect("staging memory is mapped")[..size_of::<T>()]
            .copy_from_slice(bytemuck::bytes_of(&value));
        Ok(buffer)
    }

    /// A new buffer holding `data`, ready for `next`.
    pub fn create_buffer_with_data<T: Pod>(&mut self, name: &str, data: &[T], next: AccessState) -> Result<Buffer<T>> {
        let buffer = Buffer::new(&self.device, name, data.len())?;
        self.write_buffer(buffer.as_slice(), data)?;
        self.record_barrier(AccessState::COPY_WRITE, next);
        Ok(buffer)
    }

    /// Copies `data` to the start of `to`.
    pub fn write_buffer<T: Pod>(&mut self, to: Slice<T>, data: &[T]) -> Result<()> {
        let from = self.upload(data)?;
        self.copy_buffer(from, to);
        Ok(())
    }

    pub fn copy_buffer<T: Pod>(&mut self, from: Slice<T>, to: Slice<T>) {
        assert!(from.len() <= to.len(), "{} elements do not fit in {}", from.len(), to.len());
        let region = vk::BufferCopy { src_offset: from.raw.offset, dst_offset: to.raw.offset, size: from.raw.range };
        // SAFETY: both ranges lie inside live buffers.
        unsafe {
            self.device.raw.cmd_copy_buffer(self.get_command_buffer(), from.raw.buffer, to.raw.buffer, &[region])
        };
    }

    /// Sets every four bytes to `word`.
    pub fn fill_buffer<T: Pod>(&mut self, to: Slice<T>, word: u32) {
        // SAFETY: the range lies inside a live buffer.
        unsafe {
            self.device.raw.cmd_fill_buffer(self.get_command_buffer(), to.raw.buffer, to.raw.offset, to.raw.range, word)
        };
    }

    /// Copies texels, row by row, into `region`. Writes to separate regions need no barrier between them.
    pub fn write_image<T: Pod>(&mut self, image: &Image, region: Region, texels: &[T]) -> Result<()> {
        let from = self.upload(texels)?.raw;
        if image.last_access.get() != AccessState::COPY_WRITE {
            self.transition_image(image, AccessState::COPY_WRITE);
        }
        let (layout, copy) =
            (vk::ImageLayout::TRANSFER_DST_OPTIMAL, region.to_buffer_image_copy(image.get_desc(), from.offset));
        // SAFETY: the image is in this layout; callers pass as many texels as the region has.
        unsafe {
            self.device.raw.cmd_copy_buffer_to_image(self.get_command_buffer(), from.buffer, image.raw, layout, &[copy])
        };
        Ok(())
    }

    /// Fills a colour image, leaving it ready for `next`.
    pub fn clear_image(&mut self, image: &Image, color: [f32; 4], next: AccessState) {
        self.transition_from_undefined(image, AccessState::COPY_WRITE);
        let (layout, color) = (vk::ImageLayout::TRANSFER_DST_OPTIMAL, vk::ClearColorValue { float32: color });
        // SAFETY: the image is in this layout.
        unsafe {
            self.device.raw.cmd_clear_color_image(
                self.get_command_buffer(),
                image.raw,
                layout,
                &color,
                &[image.get_desc().get_full_range()],
            )
        };
        self.transition_image(image, next);
    }

    /// Generates the mip chain of every layer by linear blits, then transitions the image to `next`.
    pub fn generate_mips(&mut self, image: &Image, next: AccessState) {
        let desc = image.get_desc();
        self.transition_image(image, AccessState::COPY_WRITE); // The blits need every level in this layout.
        for level in 0..desc.mip_count {
            if level > 0 {
                self.blit_image((image.raw, desc, level - 1), (image.raw, desc, level), vk::Filter::LINEAR);
            }
            self.record_image_barrier(
                image.raw,
                desc.get_full_range().base_mip_level(level).level_count(1),
                AccessState::COPY_WRITE,
                AccessState::COPY_READ,
            );
        }
        image.last_access.set(AccessState::COPY_READ);
        self.transition_image(image, next);
    }

    /// Scales one mip level of an image onto a mip level of another.
    pub(super) fn blit_image(
        &mut self,
        from: (vk::Image, ImageDesc, u32),
        to: (vk::Image, ImageDesc, u32),
        filter: vk::Filter,
    ) {
        let corners =
            |size: UVec2| [vk::Offset3D::default(), vk::Offset3D { x: size.x as i32, y: size.y as i32, z: 1 }];
        let blit = vk::ImageBlit {
            src_subresource: get_subresource_layers(from.1, from.2),
            src_offsets: corners(from.1.get_level_size(from.2)),
            dst_subresource: get_subresource_layers(to.1, to.2),
            dst_offsets: corners(to.1.get_level_size(to.2)),
        };
        let (source, destination) = (vk::ImageLayout::TRANSFER_SRC_OPTIMAL, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
        // SAFETY: callers have put the two levels in these layouts.
        unsafe {
            self.device.raw.cmd_blit_image(
                self.get_command_buffer(),
                from.0,
                source,
                to.0,
                destination,
                &[blit],
                filter,
            )
        };
    }

    /// Starts to read back a range that was last used as `before`.
    pub fn read_back_buffer<T: Pod>(&mut self, from: Slice<T>, before: AccessState) -> Result<Readback<T>> {
        self.record_barrier(before, AccessState::COPY_READ);
        self.record_readback(from.len(), |this, to| this.copy_buffer(from, to))
    }

    /// Starts to read back a region, row by row. `T` is one texel.
    pub fn read_back_image<T: Pod>(&mut self, image: &Image, region: Region) -> Result<Readback<T>> {
        self.transition_image(image, AccessState::COPY_READ);
        let (layout, copy) = (vk::ImageLayout::TRANSFER_SRC_OPTIMAL, region.to_buffer_image_copy(image.get_desc(), 0));
        // SAFETY: the image is in this layout, and the buffer has a `T` for each texel.
        self.record_readback((region.size.element_product() * image.get_desc().depth) as usize, |this, to| unsafe {
            this.device.raw.cmd_copy_image_to_buffer(
                this.get_command_buffer(),
                image.raw,
                layout,
                to.raw.buffer,
                &[copy],
            );
        })
    }

    fn record_readback<T: Pod>(&mut self, len: usize, copy: impl FnOnce(&mut Self, Slice<T>)) -> Result<Readback<T>> {
        let buffer = Buffer::new_in_location(&self.device, "readback", len, MemoryLocation::GpuToCpu)?;
        copy(self, buffer.as_slice());
        // Waiting for the timeline does not by itself make device writes visible to the host.
        self.record_barrier(AccessState::COPY_WRITE, AccessState::HOST_READ);
        Ok(Readback { buffer, submission: self.device.pending_timeline_value.load(Relaxed) })
    }
}
