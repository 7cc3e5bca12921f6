//! The logical device: queue, timeline semaphore, memory allocator and deferred deletion queue.

use std::collections::VecDeque;
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ash::{ext, khr, vk};
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};

use super::adapter::{Adapter, DeviceInfo, Features};
use super::image::Sampler;
use super::instance::Instance;
use super::surface::Surface;
use crate::error::Result;

/// Size of the memory blocks that are suballocated. A larger resource gets a dedicated block.
const BLOCK_BYTES: u64 = 4 << 20;

/// Which device to draw with, and how.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// An index into [`devices`](crate::devices), or a part of a device's name. By default, the best device
    /// that can present to the window, if there is one.
    pub device: Option<String>,
    /// Runs the validation layer, synchronization included. Any message becomes an error.
    pub validate: bool,
    /// Loads RenderDoc, so that [`Renderer::capture`](crate::Renderer::capture) works.
    pub renderdoc: bool,
}

/// A resource that commands in flight may still use. It holds no `Arc<Device>`, so there is no cycle.
pub(super) enum RetiredResource {
    Buffer(vk::Buffer, Allocation),
    Image(vk::Image, Allocation),
    View(vk::ImageView),
    Pipeline(vk::Pipeline),
}

pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) adapter: Adapter,
    pub(super) queue: vk::Queue,
    pub(super) push_descriptor: khr::push_descriptor::Device,
    pub(super) debug_utils: Option<ext::debug_utils::Device>,
    pub(super) samplers: Vec<vk::Sampler>,
    /// Counts finished submissions.
    pub(super) timeline: vk::Semaphore,
    /// The value that the open recording will signal.
    pub(super) pending_timeline_value: AtomicU64,
    deletion_queue: Mutex<VecDeque<(u64, RetiredResource)>>,
    allocator: Mutex<Option<Allocator>>,
    pub(super) instance: Arc<Instance>,
}

impl Device {
    /// With a `surface`, the device shares its instance and can present to it.
    pub fn new(options: &DeviceOptions, surface: Option<&Surface>) -> Result<Arc<Self>> {
        let instance = match surface {
            Some(surface) => surface.instance.clone(),
            None => Arc::new(Instance::new(options, None)?),
        };
        let adapter = Adapter::select_adapter(&instance, options.device.as_deref(), surface)?;

        let mut extensions = vec![khr::push_descriptor::NAME.as_ptr()];
        extensions.extend(surface.map(|_| khr::swapchain::NAME.as_ptr()));
        // The specification requires this one to be enabled wherever it is offered, as it is by MoltenVK.
        let is_subset = adapter.supports_extension(khr::portability_subset::NAME);
        extensions.extend(is_subset.then_some(khr::portability_subset::NAME.as_ptr()));
        // There, a shadow sampler may be given in a descriptor only with this feature.
        let mut subset = vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default().mutable_comparison_samplers(true);
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
        let mut features = Features::create_required();
        let mut features =
            if is_subset { features.build_chain().push_next(&mut subset) } else { features.build_chain() };
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: the adapter offers these features and extensions, and has this queue family.
        let (raw, queue) = unsafe {
            let raw = instance.raw.create_device(adapter.raw, &info.push_next(&mut features), None)?;
            let queue = raw.get_device_queue(adapter.queue_family, 0);
            (raw, queue)
        };

        // From here on `drop` cleans up after a failure.
        let mut device = Self {
            push_descriptor: khr::push_descriptor::Device::new(&instance.raw, &raw),
            debug_utils: instance.has_debug_utils.then(|| ext::debug_utils::Device::new(&instance.raw, &raw)),
            samplers: Vec::new(),
            timeline: vk::Semaphore::null(),
            pending_timeline_value: AtomicU64::new(1),
            deletion_queue: Mutex::default(),
            allocator: Mutex::default(),
            raw,
            adapter,
            queue,
            instance,
        };
        device.allocator = Mutex::new(Some(Allocator::new(&AllocatorCreateDesc {
            instance: device.instance.raw.clone(),
            device: device.raw.clone(),
            physical_device: device.adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        })?));
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: timeline semaphores are enabled.
        let timeline =
            unsafe { device.raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None) }?;
        device.timeline = device.set_debug_name(timeline, "timeline");
        device.set_debug_name(queue, "queue");
        for sampler in Sampler::ALL {
            // SAFETY: anisotropy is enabled, and asked for below the guaranteed limit of 16.
            let raw =
                unsafe { device.raw.create_sampler(&sampler.get_create_info(device.get_info().is_software()), None) }?;
            device.samplers.push(device.set_debug_name(raw, &format!("{sampler:?}")));
        }
        Ok(Arc::new(device))
    }

    pub fn get_info(&self) -> &DeviceInfo {
        &self.adapter.info
    }

    pub fn get_limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.adapter.limits
    }

    /// Bytes of allocated device memory, including unused space in blocks.
    pub fn get_memory_bytes(&self) -> u64 {
        self.with_allocator(|allocator| allocator.capacity())
    }

    /// Gives an object the name that RenderDoc and the validation layer show.
    pub(super) fn set_debug_name<H: vk::Handle + Copy>(&self, handle: H, name: &str) -> H {
        if let (Some(debug_utils), Ok(name)) = (&self.debug_utils, CString::new(name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(&name);
            // SAFETY: the handle is a live object of this device. A name that is refused does no harm.
            let _ = unsafe { debug_utils.set_debug_utils_object_name(&info) };
        }
        handle
    }

    fn with_allocator<T>(&self, action: impl FnOnce(&mut Allocator) -> T) -> T {
        action(self.allocator.lock().unwrap().as_mut().expect("the allocator lives as long as the device"))
    }

    pub(super) fn allocate_memory(
        &self,
        name: &str,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Allocation> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name, requirements, location, linear, allocation_scheme };
        let allocation = self.with_allocator(|allocator| allocator.allocate(&request))?;
        // SAFETY: the handle is only named.
        self.set_debug_name(
            unsafe { allocation.memory() },
            if requirements.size > BLOCK_BYTES { name } else { "memory block" },
        );
        Ok(allocation)
    }

    pub(super) fn defer_destruction(&self, resource: RetiredResource) {
        self.deletion_queue.lock().unwrap().push_back((self.pending_timeline_value.load(Relaxed), resource));
    }

    /// The timeline value of the last completed submission.
    pub(super) fn get_completed_timeline_value(&self) -> Result<u64> {
        // SAFETY: the semaphore is a live timeline.
        Ok(unsafe { self.raw.get_semaphore_counter_value(self.timeline) }?)
    }

    /// Blocks until the timeline reaches `submission`, then destroys the resources retired up to it.
    pub(super) fn wait_for_timeline_value(&self, submission: u64) -> Result<()> {
        let (semaphores, values) = ([self.timeline], [submission]);
        // SAFETY: the semaphore is a live timeline.
        unsafe {
            self.raw
                .wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values), u64::MAX)
        }?;
        self.destroy_retired_resources(submission);
        Ok(())
    }

    fn destroy_retired_resources(&self, completed_value: u64) {
        let mut queue = self.deletion_queue.lock().unwrap();
        while let Some((_, resource)) = queue.pop_front_if(|(last_use, _)| *last_use <= completed_value) {
            // SAFETY: its owner is gone, and the last submission that could use it has finished.
            let memory = unsafe {
                match resource {
                    RetiredResource::Buffer(buffer, memory) => {
                        self.raw.destroy_buffer(buffer, None);
                        memory
                    }
                    RetiredResource::Image(image, memory) => {
                        self.raw.destroy_image(image, None);
                        memory
                    }
                    RetiredResource::Pipeline(pipeline) => {
                        self.raw.destroy_pipeline(pipeline, None);
                        continue;
                    }
                    RetiredResource::View(view) => {
                        self.raw.destroy_image_view(view, None);
                        continue;
                    }
                }
            };
            self.with_allocator(|allocator| allocator.free(memory)).expect("memory is freed once");
        }
    }

    /// A lost device counts as idle: its objects may still be destroyed.
    pub(super) fn wait_idle(&self) {
        // SAFETY: only `Commands` uses the queue, and it is never shared between threads.
        let _ = unsafe { self.raw.device_wait_idle() };
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.wait_idle();
        self.destroy_retired_resources(u64::MAX);
        self.allocator = Mutex::default();
        // SAFETY: the device is idle, and every resource held it alive.
        unsafe {
            self.samplers.iter().for_each(|&sampler| self.raw.destroy_sampler(sampler, None));
            self.raw.destroy_semaphore(self.timeline, None);
            self.raw.destroy_device(None);
        }
    }
}
