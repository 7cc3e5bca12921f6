//! Pipeline barriers (synchronization2), expressed as a source and a destination access state.

use std::ops::BitOr;

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

use super::commands::Commands;
use super::image::Image;

/// A pipeline stage mask, an access mask and, for an image, a layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AccessState {
    stages: Stage,
    access: Access,
    layout: Layout,
}

/// `a | b`, in a constant.
macro_rules! flags {
    ($kind:ident: $($flag:ident)|+) => { $kind::from_raw($($kind::$flag.as_raw())|+) };
}

impl AccessState {
    pub(super) const NONE: Self = Self::new(Stage::NONE, Access::NONE, Layout::UNDEFINED);
    pub(super) const HOST_READ: Self = Self::new(Stage::HOST, Access::HOST_READ, Layout::GENERAL);
    /// A swapchain image after its acquire semaphore, which is waited for at this stage.
    pub(super) const ACQUIRED: Self = Self::new(Stage::COLOR_ATTACHMENT_OUTPUT, Access::NONE, Layout::UNDEFINED);
    pub(super) const PRESENT: Self = Self::new(Stage::COLOR_ATTACHMENT_OUTPUT, Access::NONE, Layout::PRESENT_SRC_KHR);

    pub const COPY_READ: Self = Self::new(Stage::ALL_TRANSFER, Access::TRANSFER_READ, Layout::TRANSFER_SRC_OPTIMAL);
    pub const COPY_WRITE: Self = Self::new(Stage::ALL_TRANSFER, Access::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL);
    pub const INDEX_READ: Self = Self::new(Stage::INDEX_INPUT, Access::INDEX_READ, Layout::SHADER_READ_ONLY_OPTIMAL);
    /// Arguments of indirect draws, and the indices that compute shaders list for them.
    pub const INDIRECT_READ: Self = Self::new(
        flags!(Stage: DRAW_INDIRECT | INDEX_INPUT),
        flags!(Access: INDIRECT_COMMAND_READ | INDEX_READ),
        Layout::SHADER_READ_ONLY_OPTIMAL,
    );
    /// Every read of buffers by a draw.
    pub const DRAW_READ: Self = Self::new(
        flags!(Stage: DRAW_INDIRECT | INDEX_INPUT | VERTEX_SHADER | FRAGMENT_SHADER),
        flags!(Access: INDIRECT_COMMAND_READ | INDEX_READ | SHADER_READ | UNIFORM_READ),
        Layout::SHADER_READ_ONLY_OPTIMAL,
    );
    pub const VERTEX_READ: Self = Self::new_shader_read(Stage::VERTEX_SHADER);
    pub const FRAGMENT_READ: Self = Self::new_shader_read(Stage::FRAGMENT_SHADER);
    pub const COMPUTE_READ: Self = Self::new_shader_read(Stage::COMPUTE_SHADER);
    /// Storage buffers and storage images, which the shader may also read.
    pub const COMPUTE_WRITE: Self =
        Self::new(Stage::COMPUTE_SHADER, flags!(Access: SHADER_READ | SHADER_WRITE), Layout::GENERAL);
    pub const COLOR_ATTACHMENT_WRITE: Self = Self::new(
        Stage::COLOR_ATTACHMENT_OUTPUT,
        flags!(Access: COLOR_ATTACHMENT_READ | COLOR_ATTACHMENT_WRITE),
        Layout::COLOR_ATTACHMENT_OPTIMAL,
    );
    pub const DEPTH_ATTACHMENT_WRITE: Self = Self::new(
        flags!(Stage: EARLY_FRAGMENT_TESTS | LATE_FRAGMENT_TESTS),
        flags!(Access: DEPTH_STENCIL_ATTACHMENT_READ | DEPTH_STENCIL_ATTACHMENT_WRITE),
        Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    );

    const fn new(stages: Stage, access: Access, layout: Layout) -> Self {
        Self { stages, access, layout }
    }

    const fn new_shader_read(stages: Stage) -> Self {
        Self::new(stages, flags!(Access: SHADER_READ | UNIFORM_READ), Layout::SHADER_READ_ONLY_OPTIMAL)
    }

    /// Only writes need to be made available. After reads, waiting for their stages is enough.
    fn get_write_access(self) -> Access {
        self.access
            & flags!(Access: SHADER_WRITE | TRANSFER_WRITE | COLOR_ATTACHMENT_WRITE | DEPTH_STENCIL_ATTACHMENT_WRITE)
    }
}

/// The union of two access states. For an image they must have the same layout.
impl BitOr for AccessState {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::new(self.stages | other.stages, self.access | other.access, self.layout)
    }
}

impl Commands {
    /// Records a global memory barrier. The validation layer misses most hazards between dispatches, so comment each
    /// call with its hazard.
    pub fn record_barrier(&mut self, before: AccessState, after: AccessState) {
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(before.stages)
            .src_access_mask(before.get_write_access())
            .dst_stage_mask(after.stages)
            .dst_access_mask(after.access)];
        // SAFETY: the command buffer is recording, outside a render pass.
        unsafe {
            self.device.raw.cmd_pipeline_barrier2(
                self.get_command_buffer(),
                &vk::DependencyInfo::default().memory_barriers(&barriers),
            )
        };
    }

    /// Records a barrier and layout transition from the image's last access to `next`. A repeated read records nothing.
    pub fn transition_image(&mut self, image: &Image, next: AccessState) {
        let last = image.last_access.get();
        let is_read_after_read = last.layout == next.layout && (last | next).get_write_access().is_empty();
        if !(is_read_after_read && last.stages.contains(next.stages)) {
            self.record_image_barrier(image.raw, image.get_desc().get_full_range(), last, next);
        }
        // The next write must wait for every reader.
        image.last_access.set(if is_read_after_read { last | next } else { next });
    }

    /// As [`Self::transition_image`], from `UNDEFINED`: for an access that overwrites the whole image.
    pub fn transition_from_undefined(&mut self, image: &Image, next: AccessState) {
        image.last_access.set(AccessState { layout: Layout::UNDEFINED, ..image.last_access.get() });
        self.transition_image(image, next);
    }

    pub(super) fn record_image_barrier(
        &mut self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        before: AccessState,
        after: AccessState,
    ) {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(before.stages)
            .src_access_mask(before.get_write_access())
            .old_layout(before.layout)
            .dst_stage_mask(after.stages)
            .dst_access_mask(after.access & !Access::UNIFORM_READ) // Only buffers are read that way.
            .new_layout(after.layout)
            .image(image)
            .subresource_range(range)];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: the command buffer is recording, outside a render pass, and the image is live.
        unsafe { self.device.raw.cmd_pipeline_barrier2(self.get_command_buffer(), &dependency) };
    }
}
