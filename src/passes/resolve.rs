//! Compute MSAA resolve: Vulkan's fixed-function resolve has no Karis weighting and no portable nearest-depth mode. It
//! also composites the sky, aerial perspective and water, once per pixel instead of once per fragment.

use glam::Vec3;

use crate::error::Result;
use crate::frame::{HdrFrame, Targets, View};
use crate::gpu::{AccessState, Commands, Sampler};
use crate::shaders::passes::sky::aerial_perspective;
use crate::shaders::passes::{resolve_multi, resolve_samples, resolve_single, water};

/// From the forward pass's colour and depth into `targets.resolved` and `targets.resolved_coverage`.
pub fn resolve_msaa<'a>(
    cmd: &mut Commands,
    view: &View,
    targets: &'a Targets,
    background: Vec3,
    aerial_perspective: aerial_perspective::Bindings,
    water: water::Bindings,
) -> Result<HdrFrame<'a>> {
    let Targets { resolved, desc, .. } = targets;
    // A display-referred color is clamped to 1.
    let background = if desc.has_coverage { background.min(Vec3::ONE) } else { background };
    let frame = HdrFrame { color: resolved, coverage: targets.resolved_coverage.as_ref(), background };
    let (color, depth) = (targets.color.as_sampled(Sampler::Nearest), targets.depth.as_sampled(Sampler::Nearest));
    let resolve_samples = resolve_samples::Bindings {
        resolved: resolved.as_storage(),
        resolved_coverage: frame.get_coverage_binding().as_storage(),
        has_coverage: desc.has_coverage,
        sample_count: desc.samples,
        aerial_perspective,
        water,
    };
    let (view, thread_count) = (view.bindings, desc.size.extend(1));
    frame.iter_images().for_each(|image| cmd.transition_from_undefined(image, AccessState::COMPUTE_WRITE));
    // Multisampled images have a sampler type of their own.
    if desc.samples == 1 {
        let bindings = resolve_single::Bindings { color, depth, resolve_samples, view };
        cmd.dispatch("resolve", &bindings, resolve_single::Params { background }, thread_count)?;
    } else {
        let bindings = resolve_multi::Bindings { color, depth, resolve_samples, view };
        cmd.dispatch("resolve", &bindings, resolve_multi::Params { background }, thread_count)?;
    }
    frame.iter_images().for_each(|image| cmd.transition_image(image, AccessState::COMPUTE_READ));
    Ok(frame)
}
