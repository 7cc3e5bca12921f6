//! Typed buffers.

use std::marker::PhantomData;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use super::device::{Device, RetiredResource};
use crate::error::Result;

/// A typed `VkBuffer` with storage, uniform, index, indirect and transfer usage.
pub struct Buffer<T> {
    device: Arc<Device>,
    pub(super) memory: Allocation,
    full_slice: Slice<T>,
}

/// A range of a buffer, as a binding or a command takes it.
#[derive(Clone, Copy)]
pub struct Slice<T> {
    /// In bytes.
    pub(super) raw: vk::DescriptorBufferInfo,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` elements of undefined value.
    pub fn new(device: &Arc<Device>, name: &str, len: usize) -> Result<Self> {
        Self::new_in_location(device, name, len, MemoryLocation::GpuOnly)
    }

    pub(super) fn new_in_location(
        device: &Arc<Device>,
        name: &str,
        len: usize,
        location: MemoryLocation,
    ) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        // Vulkan has no empty buffers.
        let size = (len.max(1) * size_of::<T>()) as u64;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the size is not zero, and the memory is allocated to the buffer's own requirements.
        unsafe {
            let raw = device.set_debug_name(device.raw.create_buffer(&info, None)?, name);
            let all =
                Slice { raw: vk::DescriptorBufferInfo { buffer: raw, offset: 0, range: size }, element: PhantomData };
            let mut buffer = Self { device: device.clone(), memory: Allocation::default(), full_slice: all };
            buffer.memory =
                device.allocate_memory(name, device.raw.get_buffer_memory_requirements(raw), location, true)?;
            device.raw.bind_buffer_memory(raw, buffer.memory.memory(), buffer.memory.offset())?;
            Ok(buffer)
        }
    }

    pub fn len(&self) -> usize {
        self.full_slice.len()
    }

    pub fn as_slice(&self) -> Slice<T> {
        self.full_slice
    }

    pub fn slice(&self, range: Range<usize>) -> Slice<T> {
        self.full_slice.slice(range)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.device.defer_destruction(RetiredResource::Buffer(self.full_slice.raw.buffer, mem::take(&mut self.memory)));
    }
}

impl<T: Pod> Slice<T> {
    pub fn len(&self) -> usize {
        self.raw.range as usize / size_of::<T>()
    }

    /// To be bound to a shader, a range must start at a multiple of 256 bytes.
    pub fn slice(mut self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len(), "{range:?} is outside {} elements", self.len());
        self.raw.offset += (range.start * size_of::<T>()) as u64;
        self.raw.range = (range.len() * size_of::<T>()) as u64;
        self
    }

    /// Reinterprets the range as elements of `U`.
    pub fn cast<U: Pod>(self) -> Slice<U> {
        Slice { raw: self.raw, element: PhantomData }
    }
}
