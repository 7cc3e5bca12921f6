//! Shader programs, their inputs, and the fixed-function state that a pipeline is compiled with.

use ash::vk;
use bytemuck::Pod;
use glam::UVec3;

use super::buffer::Slice;
use super::device::Device;
use super::image::{Sampled, Storage};

/// The `Bindings` of a program. `build.rs` implements it.
pub trait Program {
    /// The push constants.
    type Params: Pod;

    fn collect_bindings(&self) -> ProgramBindings;
}

/// A program's SPIR-V and the reflection data that `build.rs` extracted from it.
pub struct ProgramDesc {
    pub name: &'static str,
    pub stages: &'static [(vk::ShaderStageFlags, &'static [u8])],
    /// The name, number, type and stages of each descriptor.
    pub bindings: &'static [(&'static str, u32, vk::DescriptorType, &'static [vk::ShaderStageFlags])],
    /// The name and ID of each specialization constant.
    pub constants: &'static [(&'static str, u32)],
    pub params_size: u32,
    pub workgroup: [u32; 3],
}

impl ProgramDesc {
    pub(super) fn get_stage_flags(&self) -> vk::ShaderStageFlags {
        self.stages.iter().fold(vk::ShaderStageFlags::empty(), |all, stage| all | stage.0)
    }
}

pub enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
}

impl<T> From<Slice<T>> for Descriptor {
    fn from(slice: Slice<T>) -> Self {
        Self::Buffer(slice.raw)
    }
}

impl From<Sampled> for Descriptor {
    fn from(image: Sampled) -> Self {
        Self::Image(image.0)
    }
}

impl From<Storage> for Descriptor {
    fn from(image: Storage) -> Self {
        Self::Image(image.0)
    }
}

/// A program with its descriptors and specialization constants, by number.
pub struct ProgramBindings {
    pub(super) code: &'static ProgramDesc,
    pub(super) descriptors: Vec<(u32, vk::DescriptorType, Descriptor)>,
    pub(super) constants: Vec<[u32; 2]>,
}

impl ProgramBindings {
    pub fn new(code: &'static ProgramDesc) -> Self {
        Self { code, descriptors: Vec::new(), constants: Vec::new() }
    }

    pub fn bind(&mut self, name: &str, descriptor: impl Into<Descriptor>) {
        let &(_, number, kind, _) =
            self.code.bindings.iter().find(|binding| binding.0 == name).expect("it was reflected");
        self.descriptors.push((number, kind, descriptor.into()));
    }

    /// Constants are `bool` or `uint`.
    pub fn specialize(&mut self, name: &str, value: impl Into<u32>) {
        let &(_, id) = self.code.constants.iter().find(|constant| constant.0 == name).expect("it was reflected");
        self.constants.push([id, value.into()]);
    }
}

/// Front faces wind counter-clockwise.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cull {
    None,
    Back,
}

/// Reversed-Z: nearer is greater.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Depth {
    Off,
    Write,
    /// As `Write`, with depth clamping instead of near-plane clipping (shadow pancaking).
    WriteClamped,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Blend {
    Off,
    Premultiplied,
}

/// The fixed-function state of a draw. There is no vertex input state: all shaders use vertex pulling.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DrawState {
    pub cull: Cull,
    pub depth: Depth,
    pub blend: Blend,
    /// Pairs of vertices are lines. Otherwise triples are triangles.
    pub lines: bool,
}

impl DrawState {
    pub const OPAQUE: Self = Self { cull: Cull::Back, depth: Depth::Write, blend: Blend::Off, lines: false };
    /// Two-sided, since a heightfield is open beneath.
    pub const SHADOW: Self = Self { cull: Cull::None, depth: Depth::WriteClamped, ..Self::OPAQUE };
    pub const LINES: Self = Self { lines: true, ..Self::OPAQUE };
}

/// The attachment formats and sample count that a pipeline is compiled for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TargetFormat {
    pub color: Option<vk::Format>,
    pub depth: Option<vk::Format>,
    pub samples: u32,
}

/// `None` for a compute pipeline.
pub(super) type GraphicsState = Option<(DrawState, TargetFormat)>;

/// The program whose pipeline is bound.
#[derive(Clone, Copy)]
pub(super) struct BoundPipeline {
    pub code: &'static ProgramDesc,
    pub layout: vk::PipelineLayout,
}

impl BoundPipeline {
    pub fn get_workgroup_size(&self) -> UVec3 {
        self.code.workgroup.into()
    }

    pub fn push_constants(&self, device: &Device, commands: vk::CommandBuffer, params: &[u8]) {
        assert_eq!(params.len(), self.code.params_size as usize, "not the push constants of {}", self.code.name);
        if !params.is_empty() {
            // SAFETY: the layout has one range, of this size and these stages.
            unsafe { device.raw.cmd_push_constants(commands, self.layout, self.code.get_stage_flags(), 0, params) };
        }
    }
}
