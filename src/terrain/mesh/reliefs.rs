//! Draws reliefs: one grid draw each, with the tint and transform in push constants.

use std::collections::HashSet;

use glam::Vec3;

use super::{CUBE_VERTICES, MeshItem, ShadowBounds, make_transform, select_items, sort_front_to_back};
use crate::error::Result;
use crate::frame::{View, Viewpoint};
use crate::gpu::{
    AccessState, Commands, Cull, Depth, DrawState, Format, Image, ImageDesc, Pass, Program, Region, Sampled, Sampler,
    Slice,
};
use crate::passes::shadows::Cascade;
use crate::scene::Scene;
use crate::scene::bounds::Bounds;
use crate::scene::relief::{Relief, ReliefMap, ReliefMaterial};
use crate::shaders::cascades::CASCADE_SIZE;
use crate::shaders::terrain::mesh::{displace, relief, relief_motion, relief_shadow};
use crate::shaders::{ReliefMaterialUniform, lighting};
use crate::terrain::grid::Grid;

pub struct ReliefDraw {
    material: usize,
    map: ReliefMap,
    /// In the forward pass.
    cull: Cull,
    forward_params: relief::Params,
    motion_params: relief_motion::Params,
}

#[derive(Default)]
pub struct Reliefs {
    pub(super) items: Vec<MeshItem<ReliefDraw>>,
    /// One for each of the scene's materials.
    materials: Vec<(displace::Bindings, Slice<ReliefMaterialUniform>)>,
    /// One for each distinct map.
    textures: Vec<(ReliefMap, Image)>,
    /// Indices of the reliefs whose cull margin has caused a warning.
    warned: HashSet<usize>,
}

impl Reliefs {
    pub fn update_items(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        scene: &Scene,
        previous: &Scene,
        shadow_bounds: &ShadowBounds,
    ) -> Result<()> {
        self.textures.retain(|(map, _)| scene.materials.iter().any(|material| material.map == *map));
        self.materials.clear();
        for &ReliefMaterial { ref map, height_scale, low_color, rock_color, roughness } in &scene.materials {
            let index = self.textures.iter().position(|texture| texture.0 == *map).unwrap_or(self.textures.len());
            if index == self.textures.len() {
                self.textures
                    .push((map.clone(), cmd.record_scope("upload relief map", |cmd| upload_height_texture(cmd, map))?));
            }
            let uniform = cmd.upload(&[ReliefMaterialUniform { low_color, rock_color, roughness, height_scale }])?;
            self.materials
                .push((displace::Bindings { heights: self.textures[index].1.as_sampled(Sampler::Linear) }, uniform));
        }

        self.items.clear();
        for (index, relief) in scene.reliefs.iter().enumerate() {
            let material = &scene.materials[relief.material];
            self.check_margin(index, relief, material);
            let previous_version =
                previous.reliefs.get(index).map(|relief| (relief, &previous.materials[relief.material]));
            let versions = [(relief, material), previous_version.unwrap_or((relief, material))];
            let colors = versions.map(|(relief, material)| (relief.tint, material.low_color, material.rock_color));
            let recolored = colors[0] != colors[1];
            let states = versions.map(|(relief, material)| {
                (
                    make_transform(view, relief.position, relief.rotation),
                    Vec3::new(relief.size.x, material.height_scale, relief.size.y),
                )
            });
            let motion_params = relief_motion::Params {
                transforms: states.map(|state| state.0),
                sizes: states.map(|state| state.1),
                recolored: recolored.into(),
            };
            let tight_bounds = relief.bounds(material);
            let max_error = compute_max_error(&view.culling, tight_bounds);
            let (map, (transform, size)) = (material.map.clone(), states[0]);
            let forward_params = relief::Params {
                tint: relief.tint,
                transform,
                size: relief.size,
                cells: map.select_cell_count(size, max_error),
            };
            // The grid is open, and can be seen from beneath.
            let cull = if relief.is_underside_hidden(material, view.camera.eye) { Cull::Back } else { Cull::None };
            let draw = ReliefDraw { material: relief.material, map, cull, forward_params, motion_params };
            self.items.push(MeshItem {
                bounds: relief.culling_bounds(material),
                tight_bounds,
                shadow: Some(shadow_bounds.extrude_along_light(tight_bounds)),
                has_moved: states[0] != states[1] || recolored,
                draw,
            });
        }
        sort_front_to_back(&mut self.items, view);
        Ok(())
    }

    fn check_margin(&mut self, index: usize, relief: &Relief, material: &ReliefMaterial) {
        let required = material.get_displacement_range().y;
        if let Some(margin) = relief.cull_margin.filter(|&margin| margin < required && self.warned.insert(index)) {
            let required = (required * 100.0).ceil() / 100.0;
            log::warn!(
                "relief {index} has a cull margin of {margin} m and needs {required} m: its peaks will vanish while its base is off screen"
            );
        }
    }

    pub fn draw_opaque(&self, pass: &mut Pass, grid: &Grid, view: &View, lighting: lighting::Bindings) -> Result<u64> {
        let bindings = |displace, material| relief::Bindings { view: view.bindings, lighting, displace, material };
        let visible = select_items(pass, &self.items, |item| item.is_in_view(view));
        self.draw_reliefs(pass, grid, &visible, DrawState::OPAQUE, bindings, |draw| {
            (draw.forward_params.cells, draw.cull, draw.forward_params)
        })
    }

    pub fn draw_depth(&self, pass: &mut Pass, grid: &Grid, cascade: &Cascade) -> Result<()> {
        let params = |ReliefDraw { map, forward_params, motion_params, .. }: &ReliefDraw| {
            let (relief::Params { transform, size, .. }, height_scale) = (*forward_params, motion_params.sizes[0].y);
            // Half a texel of error, since the receiver's normal offset is less than one texel.
            let cells = map.select_cell_count(motion_params.sizes[0], 0.5 * cascade.get_texel_size());
            let clip_from_world = cascade.clip_from_world;
            (cells, Cull::None, relief_shadow::Params { clip_from_world, transform, size, height_scale, cells })
        };
        let bindings = |displace, _| relief_shadow::Bindings { displace };
        let casters = select_items(pass, &self.items, |item| item.casts_shadow_into(cascade));
        self.draw_reliefs(pass, grid, &casters, DrawState::SHADOW, bindings, params).map(drop)
    }

    pub fn draw_motion(&self, pass: &mut Pass, view: &View, resolved: Sampled, include_static: bool) -> Result<()> {
        for draw in select_items(pass, &self.items, |item| (item.has_moved || include_static) && item.is_in_view(view))
        {
            let bindings = relief_motion::Bindings {
                view: view.bindings,
                resolved,
                heights: self.materials[draw.material].0.heights,
            };
            pass.bind_program(DrawState { depth: Depth::Off, ..DrawState::OPAQUE }, &bindings, draw.motion_params)?;
            pass.draw(0..CUBE_VERTICES, 0..1);
        }
        Ok(())
    }

    /// Rebinds only when the material changes. `forward_params` returns a relief's cells per side, cull mode and push
    /// constants. Returns the number of triangles.
    fn draw_reliefs<P: Program>(
        &self,
        pass: &mut Pass,
        grid: &Grid,
        draws: &[&ReliefDraw],
        state: DrawState,
        bindings: impl Fn(displace::Bindings, Slice<ReliefMaterialUniform>) -> P,
        forward_params: impl Fn(&ReliefDraw) -> (u32, Cull, P::Params),
    ) -> Result<u64> {
        let mut triangles = 0;
        for run in draws.chunk_by(|a, b| a.material == b.material) {
            let (displace, uniform) = self.materials[run[0].material];
            pass.record_labeled("reliefs", |pass| {
                for (index, (cells, cull, params)) in run.iter().map(|draw| forward_params(draw)).enumerate() {
                    match index {
                        0 => pass.bind_program(state, &bindings(displace, uniform), params)?,
                        _ => pass.push_constants(params),
                    }
                    pass.set_cull_mode(cull);
                    pass.draw_indexed(grid.get_block_indices(cells), 0..1);
                    triangles += u64::from(2 * cells * cells);
                }
                Ok(())
            })?;
        }
        Ok(triangles)
    }
}

/// The geometric error limit in metres: the pixel footprint at the nearest corner, or the shadow texel size if that can
/// be smaller. A larger difference from the shadow caster's mesh would cause shadow acne.
fn compute_max_error(view: &Viewpoint, bounds: Bounds) -> f32 {
    let texels_per_pixel = f64::from(CASCADE_SIZE) / view.size.as_dvec2().length();
    let depth = (bounds.get_support_point(-view.forward) - view.eye).dot(view.forward);
    (depth * view.pixel_angle / texels_per_pixel.max(1.0)) as f32
}

fn upload_height_texture(cmd: &mut Commands, map: &ReliefMap) -> Result<Image> {
    let image = Image::new(&cmd.device, "relief heights", ImageDesc::new(Format::R32_SFLOAT, map.size()))?;
    cmd.write_image(&image, Region::from_image(&image), map.heights())?;
    cmd.transition_image(&image, AccessState::VERTEX_READ | AccessState::FRAGMENT_READ);
    Ok(image)
}
