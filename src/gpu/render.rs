//! Render passes, by dynamic rendering, and the draws inside them.

use std::ops::Range;

use ash::vk;
use bytemuck::Pod;
use glam::UVec2;

use super::buffer::Slice;
use super::commands::Commands;
use super::image::Attachment;
use super::pipeline::{BoundPipeline, Cull, DrawState, Program, TargetFormat};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum LoadOp {
    Load,
    /// Pixels that no draw covers are undefined.
    DontCare,
    /// A depth attachment takes the first value.
    Clear([f32; 4]),
}

impl LoadOp {
    /// Transparent black, or the far end of reversed depth.
    pub const ZERO: Self = Self::Clear([0.0; 4]);
}

/// Attachments, already transitioned to `AccessState::COLOR_ATTACHMENT_WRITE` and
/// `AccessState::DEPTH_ATTACHMENT_WRITE`.
#[derive(Clone, Copy, Default)]
pub struct RenderTarget {
    pub color: Option<(Attachment, LoadOp)>,
    pub depth: Option<(Attachment, LoadOp)>,
    /// The first pixel and one past the last. Nothing outside is cleared or drawn. By default, all.
    pub area: Option<[UVec2; 2]>,
}

impl RenderTarget {
    pub fn get_format(&self) -> TargetFormat {
        let [color, depth] =
            [self.color, self.depth].map(|attachment| attachment.map(|(attachment, _)| attachment.desc));
        let samples = color.or(depth).expect("a pass has an attachment").samples;
        TargetFormat { color: color.map(|desc| desc.format), depth: depth.map(|desc| desc.format), samples }
    }
}

/// An open render pass, or the dry run of one.
pub struct Pass<'a> {
    cmd: &'a mut Commands,
    format: TargetFormat,
    bound: Option<BoundPipeline>,
    is_dry_run: bool,
}

impl Commands {
    /// Runs `body` without recording anything, and requests each pipeline that it binds, so that they are compiled
    /// together. In a dry run `body` must bind whatever it could draw from any camera.
    pub fn request_pipelines<T>(
        &mut self,
        format: TargetFormat,
        body: impl FnOnce(&mut Pass) -> Result<T>,
    ) -> Result<()> {
        body(&mut Pass { cmd: self, format, bound: None, is_dry_run: true }).map(drop)
    }

    /// Records `body` as one labelled and timed render pass.
    pub fn record_render_pass<T>(
        &mut self,
        name: &str,
        target: RenderTarget,
        body: impl FnOnce(&mut Pass) -> Result<T>,
    ) -> Result<T> {
        let make_attachment_info = |(attachment, load): (Attachment, LoadOp), layout| {
            let info = vk::RenderingAttachmentInfo::default().image_view(attachment.view).image_layout(layout);
            match load {
                LoadOp::Load => info.load_op(vk::AttachmentLoadOp::LOAD),
                LoadOp::DontCare => info.load_op(vk::AttachmentLoadOp::DONT_CARE),
                // In this union the depth value overlays the first colour channel.
                LoadOp::Clear(float32) => info
                    .load_op(vk::AttachmentLoadOp::CLEAR)
                    .clear_value(vk::ClearValue { color: vk::ClearColorValue { float32 } }),
            }
        };
        let color = target.color.map(|color| make_attachment_info(color, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL));
        let depth =
            target.depth.map(|depth| make_attachment_info(depth, vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL));
        let desc = target.color.or(target.depth).expect("a pass has an attachment").0.desc;
        let [first, end] = target.area.unwrap_or([UVec2::ZERO, desc.size]);
        // A render area may not be empty.
        let first = first.min(desc.size - 1);
        let size = end.clamp(first + 1, desc.size) - first;
        let mut info = vk::RenderingInfo::default()
            .render_area(make_rect(first, size))
            .layer_count(1)
            .color_attachments(color.as_slice());
        if let Some(depth) = &depth {
            info = info.depth_attachment(depth);
        }
        let viewport = vk::Viewport::default().width(desc.size.x as f32).height(desc.size.y as f32).max_depth(1.0);

        self.record_scope(name, |cmd| {
            // SAFETY: the attachments are live and of one size; a `Pass` cannot open another pass.
            unsafe {
                cmd.device.raw.cmd_begin_rendering(cmd.get_command_buffer(), &info);
                cmd.device.raw.cmd_set_viewport(cmd.get_command_buffer(), 0, &[viewport]);
            }
            let mut pass = Pass { cmd, format: target.get_format(), bound: None, is_dry_run: false };
            pass.set_scissor(first, size);
            let result = body(&mut pass);
            // SAFETY: this ends the pass begun above.
            unsafe { cmd.device.raw.cmd_end_rendering(cmd.get_command_buffer()) };
            result
        })
    }
}

impl Pass<'_> {
    /// See [`Commands::request_pipelines`].
    pub fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    /// Groups draws under a label.
    pub fn record_labeled<T>(&mut self, name: &str, body: impl FnOnce(&mut Pass) -> Result<T>) -> Result<T> {
        if self.is_dry_run {
            return body(self);
        }
        let format = self.format;
        self.bound = None;
        self.cmd.record_labeled(name, |cmd| body(&mut Pass { cmd, format, bound: None, is_dry_run: false }))
    }

    /// See [`Commands::upload`]. A dry run uploads one zeroed element.
    pub fn upload<T: Pod>(&mut self, data: &[T]) -> Result<Slice<T>> {
        self.cmd.upload(if self.is_dry_run { &[] } else { data })
    }

    /// Calls `record` with the command buffer, unless this is a dry run.
    fn record_command(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) {
        if !self.is_dry_run {
            record(&self.cmd.device.raw, self.cmd.get_command_buffer());
        }
    }

    pub fn set_scissor(&mut self, origin: UVec2, size: UVec2) {
        // SAFETY: the scissor is dynamic in every pipeline.
        self.record_command(|device, raw| unsafe { device.cmd_set_scissor(raw, 0, &[make_rect(origin, size)]) });
    }

    /// Binds the pipeline, descriptors and push constants for subsequent draws.
    pub fn bind_program<P: Program>(&mut self, state: DrawState, bindings: &P, params: P::Params) -> Result<()> {
        let (raw, program_bindings) = (self.cmd.get_command_buffer(), bindings.collect_bindings());
        let graphics = Some((DrawState { cull: Cull::None, ..state }, self.format));
        if self.is_dry_run {
            self.cmd.pipelines.request_pipeline(program_bindings.code, (program_bindings.constants, graphics));
            return Ok(());
        }
        self.bound = Some(self.cmd.pipelines.bind_pipeline(raw, program_bindings, graphics)?);
        self.set_cull_mode(state.cull);
        self.push_constants(params);
        Ok(())
    }

    /// Changes only which faces are culled, which needs no other pipeline.
    pub fn set_cull_mode(&mut self, cull: Cull) {
        let mode = if cull == Cull::Back { vk::CullModeFlags::BACK } else { vk::CullModeFlags::NONE };
        // SAFETY: the cull mode is dynamic in every pipeline, which Vulkan 1.3 allows.
        self.record_command(|device, raw| unsafe { device.cmd_set_cull_mode(raw, mode) });
    }

    /// Changes only the push constants.
    pub fn push_constants(&mut self, params: impl Pod) {
        self.record_command(|_, raw| {
            self.bound.expect("a program is bound").push_constants(&self.cmd.device, raw, bytemuck::bytes_of(&params));
        });
    }

    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        let (count, instance_count) = (vertices.len() as u32, instances.len() as u32);
        // SAFETY: a pipeline and all of its inputs are bound.
        self.record_command(|device, raw| unsafe {
            device.cmd_draw(raw, count, instance_count, vertices.start, instances.start)
        });
    }

    /// Draws all of `indices`, which are `u16` or `u32`.
    pub fn draw_indexed<I: Pod>(&mut self, indices: Slice<I>, instances: Range<u32>) {
        self.bind_indices(indices);
        let (count, instance_count) = (indices.len() as u32, instances.len() as u32);
        // SAFETY: a pipeline, all of its inputs and these indices are bound.
        self.record_command(|device, raw| unsafe {
            device.cmd_draw_indexed(raw, count, instance_count, 0, 0, instances.start)
        });
    }

    /// One draw for each element of `draws`, which starts with a `VkDrawIndexedIndirectCommand`.
    pub fn draw_indexed_indirect<I: Pod, D: Pod>(&mut self, indices: Slice<I>, draws: Slice<D>) {
        self.bind_indices(indices);
        let (count, stride) = (draws.len() as u32, size_of::<D>() as u32);
        // SAFETY: a pipeline, all of its inputs and these indices are bound.
        self.record_command(|device, raw| unsafe {
            device.cmd_draw_indexed_indirect(raw, draws.raw.buffer, draws.raw.offset, count, stride)
        });
    }

    fn bind_indices<I: Pod>(&mut self, indices: Slice<I>) {
        let kind = if size_of::<I>() == 2 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 };
        // SAFETY: every buffer can hold indices.
        self.record_command(|device, raw| unsafe {
            device.cmd_bind_index_buffer(raw, indices.raw.buffer, indices.raw.offset, kind)
        });
    }
}

fn make_rect(origin: UVec2, size: UVec2) -> vk::Rect2D {
    let offset = vk::Offset2D { x: origin.x as i32, y: origin.y as i32 };
    vk::Rect2D { offset, extent: vk::Extent2D { width: size.x, height: size.y } }
}
