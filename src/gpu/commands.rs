//! Command recording, submission and frames in flight.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ash::vk;
use glam::UVec3;

use super::barrier::AccessState;
use super::device::Device;
use super::image::Image;
use super::pipeline::Program;
use super::pipeline_store::PipelineStore;
use super::timing::{Timers, Timings};
use super::transfer::Staging;
use crate::error::{Error, Result};

/// The CPU records one frame while the GPU draws the one before.
pub(super) const FRAMES_IN_FLIGHT: usize = 2;

struct Frame {
    device: Arc<Device>,
    pool: vk::CommandPool,
    raw: vk::CommandBuffer,
    timers: Timers,
}

impl Frame {
    fn new(device: &Arc<Device>) -> Result<Self> {
        let timers = Timers::new(device)?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
        // SAFETY: the device has this queue family.
        let pool = device.set_debug_name(unsafe { device.raw.create_command_pool(&info, None) }?, "frame");
        let mut frame = Self { device: device.clone(), pool, raw: vk::CommandBuffer::null(), timers };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // SAFETY: the pool is live.
        frame.raw = unsafe { device.raw.allocate_command_buffers(&info) }?[0];
        Ok(frame)
    }

    fn begin(&mut self) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the frame's last submission has finished.
        unsafe {
            self.device.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            self.device.raw.begin_command_buffer(self.raw, &info)?;
        }
        // RenderDoc clears the debug name at each reset.
        self.timers.reset_queries(self.device.set_debug_name(self.raw, "frame"));
        Ok(())
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: `Commands` waits for the device before it drops its frames.
        unsafe { self.device.raw.destroy_command_pool(self.pool, None) };
    }
}

pub struct Commands {
    pub device: Arc<Device>,
    /// The open recording first, then the submitted frames from the oldest.
    frames: Vec<Frame>,
    pub(super) pipelines: PipelineStore,
    pub(super) staging: Staging,
    /// The stack of open debug labels.
    scopes: Vec<String>,
    /// GPU timings of the latest completed submission that had passes.
    pub timings: Timings,
    /// Total CPU time spent waiting for the GPU.
    pub wait_duration: Duration,
}

impl Commands {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let mut frames = (0..FRAMES_IN_FLIGHT).map(|_| Frame::new(device)).collect::<Result<Vec<_>>>()?;
        frames[0].begin()?;
        Ok(Self {
            device: device.clone(),
            frames,
            pipelines: PipelineStore::new(device)?,
            staging: Staging::new(device, 0)?,
            scopes: Vec::new(),
            timings: Timings::default(),
            wait_duration: Duration::ZERO,
        })
    }

    pub(super) fn get_command_buffer(&self) -> vk::CommandBuffer {
        self.frames[0].raw
    }

    /// Records `body` under a label, which is also its timer. Nothing may be submitted inside.
    pub fn record_scope<T>(&mut self, name: &str, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let raw = self.get_command_buffer();
        self.scopes.push(name.to_owned());
        self.record_labeled(name, |this| {
            let end = this.frames[0].timers.begin_span(raw, this.scopes.join("/"));
            let result = body(this);
            end.inspect(|&query| this.frames[0].timers.write_timestamp(raw, query));
            this.scopes.pop();
            result
        })
    }

    pub(super) fn record_labeled<T>(&mut self, name: &str, body: impl FnOnce(&mut Self) -> T) -> T {
        let name = CString::new(name).unwrap_or_default();
        if let Some(debug_utils) = &self.device.debug_utils {
            // SAFETY: the command buffer is recording.
            unsafe {
                debug_utils.cmd_begin_debug_utils_label(
                    self.get_command_buffer(),
                    &vk::DebugUtilsLabelEXT::default().label_name(&name),
                )
            };
        }
        let result = body(self);
        if let Some(debug_utils) = &self.device.debug_utils {
            // SAFETY: this closes the label opened above.
            unsafe { debug_utils.cmd_end_debug_utils_label(self.get_command_buffer()) };
        }
        result
    }

    /// Has a compute pipeline compiled in this frame, although only a later frame may dispatch it.
    pub fn request_pipeline(&mut self, bindings: &impl Program) {
        let program_bindings = bindings.collect_bindings();
        self.pipelines.request_pipeline(program_bindings.code, (program_bindings.constants, None));
    }

    pub fn get_submission_count(&self) -> u64 {
        self.device.pending_timeline_value.load(Relaxed) - 1
    }

    /// Since this was created.
    pub fn get_compiled_pipeline_count(&self) -> u64 {
        self.pipelines.compiled_count
    }

    /// Runs a compute program on at least `threads` threads, in whole workgroups. With none, it only requests the
    /// pipeline.
    pub fn dispatch<P: Program>(&mut self, name: &str, bindings: &P, params: P::Params, threads: UVec3) -> Result<()> {
        if threads.min_element() == 0 {
            self.request_pipeline(bindings);
            return Ok(());
        }
        self.record_scope(name, |this| {
            let raw = this.get_command_buffer();
            let bound = this.pipelines.bind_pipeline(raw, bindings.collect_bindings(), None)?;
            bound.push_constants(&this.device, raw, bytemuck::bytes_of(&params));
            let groups = (threads + bound.get_workgroup_size() - 1) / bound.get_workgroup_size();
            // SAFETY: a pipeline and all of its inputs are bound.
            unsafe { this.device.raw.cmd_dispatch(raw, groups.x, groups.y, groups.z) };
            Ok(())
        })
    }

    /// Dispatches one thread per texel to overwrite `image`, then transitions it for sampling.
    pub fn compute_image<P: Program>(
        &mut self,
        name: &str,
        bindings: &P,
        params: P::Params,
        image: &Image,
    ) -> Result<()> {
        self.transition_from_undefined(image, AccessState::COMPUTE_WRITE);
        self.dispatch(name, bindings, params, image.get_size().extend(1))?;
        self.transition_image(image, AccessState::COMPUTE_READ); // Its writes are done, in the layout for sampling.
        Ok(())
    }

    /// Submits the command buffer and begins the next, after waiting for the frame in flight that last used it.
    pub fn submit(&mut self) -> Result<()> {
        self.submit_with_semaphores(&[], &[])
    }

    pub(super) fn submit_with_semaphores(
        &mut self,
        waits: &[vk::SemaphoreSubmitInfo],
        signals: &[vk::SemaphoreSubmitInfo],
    ) -> Result<()> {
        assert!(self.scopes.is_empty(), "a submission inside {:?}", self.scopes);
        let submission = self.device.pending_timeline_value.load(Relaxed);
        let timeline = vk::SemaphoreSubmitInfo::default().semaphore(self.device.timeline).value(submission);
        let signals = [signals, &[timeline.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]].concat();
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(self.get_command_buffer())];
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(waits)
            .command_buffer_infos(&buffers)
            .signal_semaphore_infos(&signals);
        // Without an open command buffer there is no recovery, so this must not be reported as `OutOfMemory`.
        self.submit_and_begin(info).map_err(|error| match error {
            Error::OutOfMemory => Error::Driver("out of memory for commands".into()),
            other => other,
        })?;
        self.device.instance.check_validation()
    }

    fn submit_and_begin(&mut self, info: vk::SubmitInfo2) -> Result<()> {
        // SAFETY: every label and render pass is closed, and `&mut self` gives sole use of the queue.
        unsafe {
            self.device.raw.end_command_buffer(self.get_command_buffer())?;
            self.device.raw.queue_submit2(self.device.queue, &[info], vk::Fence::null())?;
        }
        self.device.pending_timeline_value.fetch_add(1, Relaxed);
        self.frames.rotate_left(1);
        self.wait_for_frame(0)?;
        self.frames[0].begin()
    }

    /// Submits the command buffer and waits for all frames in flight.
    pub fn submit_and_wait(&mut self) -> Result<()> {
        self.submit()?;
        (1..FRAMES_IN_FLIGHT).try_for_each(|index| self.wait_for_frame(index))
    }

    fn wait_for_frame(&mut self, index: usize) -> Result<()> {
        let start = Instant::now();
        self.device.wait_for_timeline_value(
            (self.device.pending_timeline_value.load(Relaxed) + index as u64).saturating_sub(FRAMES_IN_FLIGHT as u64),
        )?;
        self.wait_duration += start.elapsed();
        if let Some(timings) = self.frames[index].timers.collect_timings()? {
            self.timings = timings;
        }
        Ok(())
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        self.device.wait_idle();
    }
}
