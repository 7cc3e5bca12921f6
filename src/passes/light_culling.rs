//! Forward+ light culling, by screen tile and z-bin (Drobot 2017). The z-bins are radial: by distance, not depth.
//!
//! Lights are sorted by distance, so those that overlap a z-bin lie in one index range. Each tile has a bitmask with
//! one bit per light. Together they cull in three dimensions, with no per-tile capacity to overflow.

use glam::{UVec2, Vec3};

use crate::error::Result;
use crate::frame::View;
use crate::gpu::{Buffer, Commands};
use crate::scene::light::Light;
use crate::shaders::lib::light::{LIGHT_TILE_SIZE, Z_BIN_COUNT};
use crate::shaders::passes::light_culling;
use crate::shaders::{LightGrid, LightLookup, PunctualLight, punctual_lights, view};

/// In z-bins. Covers the difference between the CPU's logarithm and the GPU's.
const Z_BIN_MARGIN: f32 = 0.01;

#[derive(Default)]
pub struct LightCulling {
    masks: Option<Buffer<u32>>,
}

impl LightCulling {
    /// Leaves the tile masks in `COMPUTE_WRITE`; the caller records the barrier.
    pub fn cull_lights(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        lights: &[Light],
    ) -> Result<punctual_lights::Bindings> {
        let is_in_frustum = |light: &&Light| view.camera.frustum.intersects_sphere(light.position, light.range.into());
        let mut visible: Vec<_> = lights
            .iter()
            .filter(is_in_frustum)
            .map(|light| (view.to_camera_relative(light.position).length(), light))
            .collect();
        visible.sort_by(|a, b| a.0.total_cmp(&b.0));

        let count = visible.len() as u32;
        let light_lookup = build_light_lookup(&visible, (view.camera.size + LIGHT_TILE_SIZE - 1) / LIGHT_TILE_SIZE);
        let grid = light_lookup.grid;
        let light_buffer =
            cmd.upload(&visible.iter().map(|(_, light)| create_punctual_light(light, view)).collect::<Vec<_>>())?;

        let word_count = (grid.tile_count.element_product() * grid.word_count) as usize;
        let masks = match self.masks.take().filter(|masks| masks.len() >= word_count) {
            Some(masks) => masks,
            None => Buffer::new(&cmd.device, "light tile masks", word_count.next_power_of_two())?,
        };
        let masks = self.masks.insert(masks).as_slice();
        if !lights.is_empty() {
            let bindings = light_culling::Bindings { view: view.bindings, lights: light_buffer, masks };
            cmd.dispatch(
                "light culling",
                &bindings,
                light_culling::Params { grid, count },
                grid.tile_count.extend(grid.word_count),
            )?;
        }
        Ok(punctual_lights::Bindings {
            light_lookup: cmd.upload(&[light_lookup])?,
            lights: light_buffer,
            light_masks: masks,
            has_punctual_lights: !lights.is_empty(),
            has_spots: lights.iter().any(|light| light.spot.is_some()),
        })
    }
}

/// Distributes the z-bins logarithmically over the lights' distance range, and computes each bin's index range.
fn build_light_lookup(sorted_lights: &[(f32, &Light)], tile_count: UVec2) -> LightLookup {
    let to_log_squared = |distance: f32| 2.0 * distance.max(view::NEAR).log2();
    let log_ranges: Vec<_> = sorted_lights
        .iter()
        .map(|(distance, light)| (to_log_squared(distance - light.range), to_log_squared(distance + light.range)))
        .collect();
    let (nearest, farthest) =
        log_ranges.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let z_bin_scale = Z_BIN_COUNT as f32 / (farthest - nearest).max(1.0);
    let grid = LightGrid {
        tile_count,
        word_count: sorted_lights.len().div_ceil(32) as u32,
        z_bin_scale,
        z_bin_offset: -nearest * z_bin_scale,
    };

    let mut ranges = [0_u32; Z_BIN_COUNT as usize];
    let to_z_bin = |log: f32, margin: f32| {
        ((log * z_bin_scale + grid.z_bin_offset + margin) as usize).min(Z_BIN_COUNT as usize - 1)
    };
    for (index, (near, far)) in (0..).zip(log_ranges) {
        for range in &mut ranges[to_z_bin(near, -Z_BIN_MARGIN)..=to_z_bin(far, Z_BIN_MARGIN)] {
            let first = if *range == 0 { index } else { *range & 0xFFFF };
            *range = (index + 1) << 16 | first;
        }
    }
    LightLookup { grid, z_bins: ranges }
}

fn create_punctual_light(light: &Light, view: &View) -> PunctualLight {
    let (direction, cone_scale, cone_offset) = light.spot.map_or((Vec3::ZERO, 0.0, 1.0), |spot| {
        let (inner, outer) = (spot.inner.to_radians().cos(), spot.outer.to_radians().cos());
        let scale = 1.0 / (inner - outer).max(1e-4);
        (spot.direction.normalize(), scale, -outer * scale)
    });
    PunctualLight {
        position: view.to_camera_relative(light.position),
        inverse_range_squared: light.range.powi(-2),
        color: light.color * light.energy,
        direction,
        cone_scale,
        cone_offset,
    }
}
