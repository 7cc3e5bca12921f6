//! Bloom: progressive downsampling and upsampling of the HDR frame (Jimenez 2014).

use std::iter;

use glam::UVec2;

use crate::error::Result;
use crate::gpu::{AccessState, Commands, Format, Image, ImageDesc, Sampler, Slice};
use crate::shaders::passes::post::{bloom_down, bloom_up};

/// Minimum level size in texels, so that the bloom radius is the same fraction of the image at any resolution.
const MIN_LEVEL_SIZE: u32 = 6;

pub struct Bloom {
    pub frame_size: UVec2,
    /// From a quarter of the frame's size down. They are separate images because each changes layout on its own.
    levels: Vec<Image>,
}

impl Bloom {
    pub fn new(cmd: &Commands, frame_size: UVec2) -> Result<Self> {
        let halve_size = |size: &UVec2| Some(size / 2).filter(|size| size.min_element() >= MIN_LEVEL_SIZE);
        let levels = iter::successors(Some((frame_size + 3) / 4), halve_size).enumerate().map(|(index, size)| {
            let desc = ImageDesc::new(Format::R16G16B16A16_SFLOAT, size).with_storage_usage();
            Image::new(&cmd.device, &format!("bloom level {index}"), desc)
        });
        Ok(Self { frame_size, levels: levels.collect::<Result<_>>()? })
    }

    /// Returns the blurred `frame`, ready for compute shaders.
    pub fn blur_frame(&self, cmd: &mut Commands, frame: &Image, gain: Slice<f32>, manual_gain: f32) -> Result<&Image> {
        cmd.record_scope("bloom", |cmd| {
            for (source, destination) in iter::once(frame).chain(&self.levels).zip(&self.levels) {
                let bindings = bloom_down::Bindings {
                    source: source.as_sampled(Sampler::Linear),
                    destination: destination.as_storage(),
                    gain,
                };
                cmd.compute_image("down", &bindings, bloom_down::Params { manual_gain }, destination)?;
            }
            for [level, source] in self.levels.array_windows().rev() {
                cmd.transition_image(level, AccessState::COMPUTE_WRITE);
                let bindings =
                    bloom_up::Bindings { source: source.as_sampled(Sampler::Linear), level: level.as_storage() };
                cmd.dispatch("up", &bindings, (), level.get_size().extend(1))?;
                cmd.transition_image(level, AccessState::COMPUTE_READ);
            }
            Ok(&self.levels[0])
        })
    }
}
