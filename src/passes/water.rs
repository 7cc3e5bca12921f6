//! The inputs of the water surface, which the resolve shades from the depth buffer.

use crate::error::Result;
use crate::frame::View;
use crate::gpu::Commands;
use crate::scene::water::Water;
use crate::shaders::WaterUniform;
use crate::shaders::passes::water;
use crate::shaders::terrain::heightfield::visibility;

/// Only the lit view shows water.
pub fn upload_parameters(
    cmd: &mut Commands,
    view: &View,
    water: Option<Water>,
    visibility: visibility::Bindings,
) -> Result<water::Bindings> {
    let water = water.filter(|_| view.mode.is_lit());
    let uniform = water.map(|Water { color, clarity, waves, time, .. }| WaterUniform { color, clarity, waves, time });
    let visibility =
        visibility::Bindings { has_heightfield: visibility.has_heightfield && uniform.is_some(), ..visibility };
    Ok(water::Bindings { water: cmd.upload(uniform.as_slice())?, has_water: uniform.is_some(), visibility })
}
