//! The compiled pipelines of every program.
//!
//! Specialization constants depend on the scene and the settings, never on the camera. In each frame a pass requests
//! every pipeline that it could need, visible or not, and the next bind compiles the missing ones on all cores. So
//! moving the camera compiles nothing.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;
use rayon::prelude::*;

use super::device::{Device, RetiredResource};
use super::pipeline::{BoundPipeline, Descriptor, GraphicsState, ProgramBindings, ProgramDesc};
use super::pipeline_cache::PipelineCache;
use super::program_objects::ProgramObjects;
use crate::error::Result;

/// Beyond this the least recently requested is destroyed. A frame uses at most three of one program.
const MAX_VARIANTS_PER_PROGRAM: usize = 24;

/// The specialization constants and the fixed-function state.
type VariantKey = (Vec<[u32; 2]>, GraphicsState);

struct Variant {
    pipeline: vk::Pipeline,
    last_request: u64,
}

#[derive(Default)]
struct StoredProgram {
    objects: ProgramObjects,
    variants: HashMap<VariantKey, Variant>,
}

pub struct PipelineStore {
    device: Arc<Device>,
    cache: PipelineCache,
    programs: HashMap<&'static str, StoredProgram>,
    missing: Vec<(&'static ProgramDesc, VariantKey)>,
    request_count: u64,
    /// Since the store was created.
    pub compiled_count: u64,
}

impl PipelineStore {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            cache: PipelineCache::open(device)?,
            programs: HashMap::new(),
            missing: Vec::new(),
            request_count: 0,
            compiled_count: 0,
        })
    }

    /// Marks a pipeline as in use. If it is missing, the next bind compiles it.
    pub fn request_pipeline(&mut self, code: &'static ProgramDesc, key: VariantKey) {
        self.request_count += 1;
        match self.programs.entry(code.name).or_default().variants.get_mut(&key) {
            Some(variant) => variant.last_request = self.request_count,
            None if self.missing.iter().any(|other| other.0.name == code.name && other.1 == key) => {}
            None => self.missing.push((code, key)),
        }
    }

    /// Binds the pipeline for these inputs, and pushes their descriptors.
    pub fn bind_pipeline(
        &mut self,
        commands: vk::CommandBuffer,
        program_bindings: ProgramBindings,
        graphics: GraphicsState,
    ) -> Result<BoundPipeline> {
        let (ProgramBindings { code, descriptors, .. }, key) =
            (&program_bindings, (program_bindings.constants.clone(), graphics));
        self.request_pipeline(code, key.clone());
        if !self.missing.is_empty() {
            self.compile_missing_pipelines()?;
        }
        let program = &self.programs[code.name];
        let writes: Vec<_> = (descriptors.iter())
            .map(|(binding, kind, descriptor)| {
                let write = vk::WriteDescriptorSet::default().dst_binding(*binding).descriptor_type(*kind);
                match descriptor {
                    Descriptor::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                    Descriptor::Image(info) => write.image_info(std::slice::from_ref(info)),
                }
            })
            .collect();
        let bind_point =
            if graphics.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        let layout = program.objects.layout;
        // SAFETY: the generated `Bindings` gives each binding of the layout a descriptor of its type.
        unsafe {
            self.device.raw.cmd_bind_pipeline(commands, bind_point, program.variants[&key].pipeline);
            if !writes.is_empty() {
                self.device.push_descriptor.cmd_push_descriptor_set(commands, bind_point, layout, 0, &writes);
            }
        }
        Ok(BoundPipeline { code, layout })
    }

    /// After a failure, those that did compile are kept and the others are no longer requested.
    fn compile_missing_pipelines(&mut self) -> Result<()> {
        let (device, missing) = (&self.device, std::mem::take(&mut self.missing));
        for (code, _) in &missing {
            self.programs.entry(code.name).or_default().objects.create_missing_objects(device, code)?;
        }
        let compile = |(code, (constants, graphics)): &(&ProgramDesc, VariantKey)| {
            self.programs[code.name].objects.compile_pipeline(device, self.cache.raw, code, constants, *graphics)
        };
        let results: Vec<_> = missing.par_iter().with_max_len(1).map(compile).collect();
        let mut combined_result = Ok(());
        for ((code, key), result) in missing.into_iter().zip(results) {
            combined_result = combined_result.and(result.map(|pipeline| self.insert_variant(code, key, pipeline)));
        }
        combined_result
    }

    fn insert_variant(&mut self, code: &ProgramDesc, key: VariantKey, pipeline: vk::Pipeline) {
        let variants = &mut self.programs.entry(code.name).or_default().variants;
        let oldest_key = variants.iter().min_by_key(|(_, variant)| variant.last_request).map(|(key, _)| key.clone());
        if let Some(oldest) =
            oldest_key.filter(|_| variants.len() >= MAX_VARIANTS_PER_PROGRAM).and_then(|key| variants.remove(&key))
        {
            self.device.defer_destruction(RetiredResource::Pipeline(oldest.pipeline));
        }
        variants.insert(
            key,
            Variant { pipeline: self.device.set_debug_name(pipeline, code.name), last_request: self.request_count },
        );
        self.compiled_count += 1;
    }
}

impl Drop for PipelineStore {
    fn drop(&mut self) {
        for program in self.programs.values() {
            // SAFETY: `Commands` waits for the device before it drops its pipelines.
            unsafe {
                program.variants.values().for_each(|variant| self.device.raw.destroy_pipeline(variant.pipeline, None));
                program.objects.destroy_objects(&self.device);
            }
        }
    }
}
