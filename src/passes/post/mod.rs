//! Post-processing: auto exposure, bloom, color grading and tone mapping.

mod bloom;
mod exposure;

use self::bloom::Bloom;
use self::exposure::Exposure;
pub use self::exposure::TemporalState;
use crate::error::Result;
use crate::frame::{HdrFrame, Targets, View};
use crate::gpu::{AccessState, Commands, Image, Sampler};
use crate::scene::post::{Post, ToneMapper};
use crate::shaders::passes::post::tonemap;

/// Holds resources only for the enabled effects.
#[derive(Default)]
pub struct PostProcess {
    exposure: Option<Exposure>,
    bloom: Option<Bloom>,
}

impl PostProcess {
    /// Writes `targets.output_image`.
    pub fn tonemap_frame(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        post: Post,
        temporal_state: TemporalState,
        frame: HdrFrame,
        targets: &Targets,
    ) -> Result<()> {
        let applies_post = view.mode.is_lit() && !targets.desc.skip_tonemap;
        let post = if applies_post { post } else { Post::OFF };
        self.prepare_resources(cmd, &post, frame.color)?;

        let manual_gain = post.exposure.exp2();
        let gain = match &mut self.exposure {
            Some(exposure) => exposure.adapt_gain(cmd, frame, temporal_state)?,
            None => cmd.upload(&[1.0])?,
        };
        let bloom =
            self.bloom.as_ref().map(|bloom| bloom.blur_frame(cmd, frame.color, gain, manual_gain)).transpose()?;

        let (input_pixel_count, output_pixel_count) =
            (frame.color.get_size().element_product(), targets.output_image.get_size().element_product());
        let sampler = if input_pixel_count == output_pixel_count { Sampler::Nearest } else { Sampler::Linear };
        let color = frame.color.as_sampled(sampler);
        let color_matrix = post.compute_color_matrix();
        let bindings = tonemap::Bindings {
            view: view.bindings,
            frame: color,
            frame_coverage: frame.get_coverage_binding().as_sampled(sampler),
            has_coverage: frame.coverage.is_some(),
            output_image: targets.output_image.as_storage(),
            bloom: bloom.map_or(color, |bloom| bloom.as_sampled(Sampler::Linear)),
            gain,
            skip_tonemap: targets.desc.skip_tonemap,
            magnify: input_pixel_count < output_pixel_count,
            minify: input_pixel_count > output_pixel_count,
            enable_sharpen: post.sharpen > 0.0 && targets.desc.taa,
            enable_bloom: bloom.is_some(),
            enable_exposure: post.auto_exposure || post.exposure != 0.0,
            enable_color_matrix: color_matrix.is_some(),
            enable_contrast: post.contrast != 1.0,
            enable_shadow_lift: post.shadows != 0.0,
            tone_mapper: match post.tone_mapper {
                ToneMapper::Linear => tonemap::LINEAR,
                ToneMapper::Agx => tonemap::AGX,
                ToneMapper::PbrNeutral => tonemap::PBR_NEUTRAL,
            },
            enable_dither: post.dither,
        };
        let Post { bloom, contrast, shadows, sharpen, .. } = post;
        let params = tonemap::Params {
            color_matrix: color_matrix.unwrap_or_default(),
            manual_gain,
            bloom,
            contrast,
            shadows,
            sharpen,
            background: frame.background,
        };
        cmd.transition_from_undefined(&targets.output_image, AccessState::COMPUTE_WRITE);
        cmd.dispatch("tonemap", &bindings, params, targets.output_image.get_size().extend(1))
    }

    /// Allocates the resources of the effects that `post` enables, and frees the others.
    fn prepare_resources(&mut self, cmd: &Commands, post: &Post, frame: &Image) -> Result<()> {
        self.exposure.take_if(|_| !post.auto_exposure);
        if post.auto_exposure && self.exposure.is_none() {
            self.exposure = Some(Exposure::new(cmd)?);
        }
        self.bloom.take_if(|bloom| post.bloom == 0.0 || bloom.frame_size != frame.get_size());
        if post.bloom > 0.0 && self.bloom.is_none() {
            self.bloom = Some(Bloom::new(cmd, frame.get_size())?);
        }
        Ok(())
    }
}
