//! The layouts and shader modules of one program, and compiling a pipeline from them.

use ash::vk;

use super::device::Device;
use super::pipeline::{Blend, Depth, DrawState, GraphicsState, ProgramDesc, TargetFormat};
use crate::error::Result;

/// What all pipelines of one program share.
#[derive(Default)]
pub struct ProgramObjects {
    set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    modules: Vec<vk::ShaderModule>,
}

impl ProgramObjects {
    /// Creates whatever is still missing, so that a failure leaks nothing and can be retried.
    pub fn create_missing_objects(&mut self, device: &Device, code: &ProgramDesc) -> Result<()> {
        if self.set_layout == vk::DescriptorSetLayout::null() {
            let bindings: Vec<_> = (code.bindings.iter())
                .map(|&(_, number, kind, stages)| {
                    let stages = stages.iter().fold(vk::ShaderStageFlags::empty(), |all, &stage| all | stage);
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(number)
                        .descriptor_type(kind)
                        .descriptor_count(1)
                        .stage_flags(stages)
                })
                .collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
            // SAFETY: push descriptors are enabled, and binding numbers are distinct.
            self.set_layout = device.set_debug_name(
                unsafe { device.raw.create_descriptor_set_layout(&info.bindings(&bindings), None) }?,
                code.name,
            );
        }
        if self.layout == vk::PipelineLayout::null() {
            let (sets, range) = (
                [self.set_layout],
                [vk::PushConstantRange::default().stage_flags(code.get_stage_flags()).size(code.params_size)],
            );
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&range[..usize::from(code.params_size > 0)]);
            // SAFETY: the build checks the size of the push constants.
            self.layout = device.set_debug_name(unsafe { device.raw.create_pipeline_layout(&info, None) }?, code.name);
        }
        for (stage, bytes) in &code.stages[self.modules.len()..] {
            let words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
            // SAFETY: shaderc made this SPIR-V.
            let module =
                unsafe { device.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) }?;
            self.modules.push(device.set_debug_name(module, &format!("{} {stage:?}", code.name).to_lowercase()));
        }
        Ok(())
    }

    pub fn compile_pipeline(
        &self,
        device: &Device,
        cache: vk::PipelineCache,
        code: &ProgramDesc,
        constants: &[[u32; 2]],
        graphics: GraphicsState,
    ) -> Result<vk::Pipeline> {
        // Each value lies after its ID.
        let entry = |(index, &[constant_id, _]): (u32, &[u32; 2])| vk::SpecializationMapEntry {
            constant_id,
            offset: 8 * index + 4,
            size: 4,
        };
        let entries: Vec<_> = (0..).zip(constants).map(entry).collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(constants));
        let stages: Vec<_> = (code.stages.iter().zip(&self.modules))
            .map(|(&(stage, _), &module)| {
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(stage)
                    .module(module)
                    .name(c"main")
                    .specialization_info(&specialization)
            })
            .collect();
        let created = match graphics {
            Some((state, target)) => self.compile_graphics_pipeline(device, cache, &stages, state, target),
            None => {
                let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(self.layout);
                // SAFETY: the layout was reflected from this stage.
                unsafe { device.raw.create_compute_pipelines(cache, &[info], None) }
            }
        };
        Ok(created.map_err(|(_, result)| result)?[0])
    }

    fn compile_graphics_pipeline(
        &self,
        device: &Device,
        cache: vk::PipelineCache,
        stages: &[vk::PipelineShaderStageCreateInfo],
        state: DrawState,
        target: TargetFormat,
    ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let no_vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let topology =
            if state.lines { vk::PrimitiveTopology::LINE_LIST } else { vk::PrimitiveTopology::TRIANGLE_LIST };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[
            vk::DynamicState::VIEWPORT,
            vk::DynamicState::SCISSOR,
            vk::DynamicState::CULL_MODE,
        ]);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
            .depth_clamp_enable(state.depth == Depth::WriteClamped)
            .line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(target.samples));
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(state.depth != Depth::Off)
            .depth_write_enable(matches!(state.depth, Depth::Write | Depth::WriteClamped))
            .depth_compare_op(vk::CompareOp::GREATER_OR_EQUAL);
        let attachment = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)
            .blend_enable(state.blend == Blend::Premultiplied)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .src_alpha_blend_factor(vk::BlendFactor::ONE)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)];
        let colors = target.color.as_slice();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachment[..colors.len()]);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(colors)
            .depth_attachment_format(target.depth.unwrap_or(vk::Format::UNDEFINED));
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&no_vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .dynamic_state(&dynamic)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(self.layout)
            .push_next(&mut rendering);
        // SAFETY: the layout was reflected from these stages, and every pointer is to a local.
        unsafe { device.raw.create_graphics_pipelines(cache, &[info], None) }
    }

    /// # Safety
    /// No command buffer that uses the program may be pending.
    pub unsafe fn destroy_objects(&self, device: &Device) {
        // SAFETY: the caller's guarantee. Destroying a null handle does nothing.
        unsafe {
            self.modules.iter().for_each(|&module| device.raw.destroy_shader_module(module, None));
            device.raw.destroy_pipeline_layout(self.layout, None);
            device.raw.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
