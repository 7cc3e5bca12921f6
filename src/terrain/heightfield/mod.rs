//! Draws a [`Landscape`] of any size with chunked LOD, by instancing one block of the grid.
//!
//! Each frame `quadtree` selects patches and requests their tiles from `residency`, and `seams` repairs the T-junctions
//! between them. `atlas` uploads the tiles, `shadow_clipmap` updates shadows and ambient occlusion, and `albedo_cache`
//! bakes distant albedo. `drape` streams a draped image. Each of the three `shading_lod` buckets takes two draws.

mod albedo_cache;
mod atlas;
mod drape;
mod horizon;
mod loader;
mod lod_metric;
mod quadtree;
mod residency;
mod seams;
mod shading_lod;
mod shadow_clipmap;
#[cfg(test)]
mod tests;

use glam::{DVec2, DVec3, Mat4, UVec2, Vec3Swizzles, dvec3};

use self::albedo_cache::{BakeInputs, BakedAlbedoAtlas};
use self::atlas::Atlas;
use self::drape::{DrapeTexture, VisibleGround};
use self::quadtree::Quadtree;
use self::residency::Residency;
use self::shading_lod::ShadingLodBuckets;
use self::shadow_clipmap::ShadowClipmap;
use super::grid::Grid;
use super::materials::Materials;
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Commands, Cull, DrawState, Pass, Sampler};
use crate::passes::outline;
use crate::scene::Scene;
use crate::scene::landscape::tile::PATCH;
use crate::scene::landscape::{Heightmap, Landscape};
use crate::settings::ViewMode;
use crate::shaders::terrain::heightfield::{self as glsl, patch};
use crate::shaders::{Ground, GroundStitch, lighting};

pub struct Heightfield {
    tiles: Residency,
    atlas: Atlas,
    visibility: ShadowClipmap,
    baked_albedo: BakedAlbedoAtlas,
    drape: DrapeTexture,
    tree: Quadtree,
    stitches: Vec<GroundStitch>,
    lod_buckets: ShadingLodBuckets,
    is_software: bool,
    /// The depth range over which baked albedo fades in.
    baked_fade_depths: [f32; 2],
    /// This frame's uniforms.
    uniforms: Option<(glsl::ground::Bindings, glsl::drape::Bindings)>,
    /// Whether streaming changed the image in this frame, or will in a later one.
    pub is_changing: bool,
}

impl Heightfield {
    /// The CPU's part of a frame: selects the patches and reads their data, reusing what `old` holds. It may wait for
    /// the disk and for the GPU.
    pub fn prepare_frame(
        old: Option<Box<Self>>,
        cmd: &mut Commands,
        view: &View,
        scene: &Scene,
        materials: &Materials,
    ) -> Result<Box<Self>> {
        let map = &get_landscape(scene).heightmap;
        let mut heightfield = match old {
            Some(heightfield) if heightfield.tiles.map == *map => heightfield,
            Some(mut heightfield) if has_same_layout(&heightfield.tiles.map, map) => {
                heightfield.tiles.replace_heightmap(map)?;
                heightfield.visibility.invalidate_cache();
                heightfield.baked_albedo.invalidate_cache();
                heightfield
            }
            _ => Box::new(Self::new(cmd, map)?),
        };
        heightfield.select_patches(cmd, view, scene, materials)?;
        Ok(heightfield)
    }

    fn new(cmd: &mut Commands, map: &Heightmap) -> Result<Self> {
        let tiles = Residency::new(map, cmd.device.get_limits().max_image_dimension2_d);
        Ok(Self {
            atlas: Atlas::new(cmd, tiles.get_atlas_size())?,
            visibility: ShadowClipmap::new(cmd, map)?,
            baked_albedo: BakedAlbedoAtlas::new(cmd, tiles.get_atlas_size())?,
            drape: DrapeTexture::new(cmd)?,
            tiles,
            lod_buckets: ShadingLodBuckets::default(),
            is_software: cmd.device.get_info().is_software(),
            tree: Quadtree::default(),
            stitches: Vec::new(),
            baked_fade_depths: [0.0; 2],
            uniforms: None,
            is_changing: true,
        })
    }

    fn select_patches(&mut self, cmd: &mut Commands, view: &View, scene: &Scene, materials: &Materials) -> Result<()> {
        let (landscape, was_incomplete) = (get_landscape(scene), self.tiles.is_incomplete);
        self.tiles.begin_frame(view.wait_for_streaming || landscape.heightmap.is_in_memory())?;
        self.tree.select_lod(landscape, &view.culling, &mut self.tiles)?;
        seams::build_stitches(&mut self.tree, &mut self.tiles, &mut self.stitches)?;
        if self.atlas.heights.get_size() != self.tiles.get_atlas_size() {
            self.grow_atlases(cmd)?;
        }
        let is_shadow_stale = self.visibility.prepare_windows(view, landscape, scene.sun.direction)?;
        let visible_ground = VisibleGround::new(landscape, view, &self.tree, &self.tiles);
        self.drape.prepare_tiles(cmd, view, scene.surface.overlay.as_ref(), &visible_ground)?;
        let is_streaming = self.tiles.is_incomplete || self.visibility.is_streaming() || self.drape.is_streaming;
        self.is_changing = was_incomplete || is_shadow_stale || is_streaming;

        let are_materials_hidden =
            materials.bind_overlay().is_map_style || self.drape.get_coverage(view) == glsl::drape::DRAPE_OPAQUE;
        self.baked_fade_depths = albedo_cache::compute_fade_depths(view, landscape, are_materials_hidden);
        let detail_maps_end = materials.detail_maps_footprint / view.culling.pixel_angle as f32;
        self.lod_buckets.sort_draws(&self.tree, &self.stitches, [detail_maps_end, self.baked_fade_depths[1]]);
        Ok(())
    }

    /// Uploads the new tiles of heights and of the drape, and computes the slopes of the former.
    pub fn upload_tiles(&mut self, cmd: &mut Commands) -> Result<()> {
        self.atlas.upload_new_tiles(cmd, &mut self.tiles)?;
        self.drape.upload_tiles(cmd)
    }

    /// Sweeps the heights for shadows and ambient occlusion, where they are stale.
    pub fn sweep_visibility(&mut self, cmd: &mut Commands, scene: &Scene) -> Result<()> {
        self.visibility.sweep_windows(cmd, get_landscape(scene))
    }

    /// Bakes the albedo of distant tiles that have none, from their heights, slopes and curvature.
    pub fn bake_distant_albedo(&mut self, cmd: &mut Commands, scene: &Scene, materials: &Materials) -> Result<()> {
        let (tiles, atlas, visibility, surface) = (&self.tiles, &self.atlas, &self.visibility, &scene.surface);
        let inputs = BakeInputs { landscape: get_landscape(scene), surface, materials, tiles, atlas, visibility };
        self.baked_albedo.bake_stale_tiles(cmd, &self.tree, self.baked_fade_depths[0], inputs)
    }

    /// Makes the results of those passes visible to drawing, and returns the part that every shader may sample.
    pub fn publish_results(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        scene: &Scene,
    ) -> Result<glsl::visibility::Bindings> {
        let (landscape, [fade_start, fade_end]) = (get_landscape(scene), self.baked_fade_depths);
        cmd.transition_image(&self.atlas.heights, AccessState::VERTEX_READ);
        cmd.transition_image(&self.atlas.slopes, AccessState::FRAGMENT_READ);

        let (map, eye) = (&landscape.heightmap, view.camera.eye);
        let (from_origin, last) = (eye - landscape.origin, (map.size() - 1).as_dvec2());
        let eye_sample = landscape.to_samples(eye.xz()).round().clamp(DVec2::ZERO, last);
        let offset_xz = landscape.to_world(eye_sample) - eye.xz();
        let forward = view.culling.forward.as_vec3();
        let ground = Ground {
            eye_metres: from_origin.floor().as_ivec3(),
            eye_fraction: from_origin.fract_gl().as_vec3(),
            eye_sample: eye_sample.as_ivec2(),
            eye_sample_position: dvec3(offset_xz.x, -from_origin.y, offset_xz.y).as_vec3(),
            last_sample: last.as_ivec2(),
            spacing: map.spacing().as_vec2(),
            atlas_texel: self.atlas.slopes.get_size().as_vec2().recip(),
            metres_per_unit: landscape.get_vertical_scale() as f32,
            height_scale: landscape.height_scale as f32,
            slope_level_depth: quadtree::compute_slope_level_depth(landscape, &view.culling),
            baked_fade: forward.extend(-forward.dot(view.to_camera_relative(view.culling.eye)) - fade_start)
                / (fade_end - fade_start),
            debug_type_id: view.mode.get_displayed_type_id(&scene.surface)?.into(),
        };
        let ground = glsl::ground::Bindings { ground: cmd.upload(&[ground])? };
        self.uniforms = Some((ground, self.drape.create_bindings(cmd, view, landscape)?));
        self.visibility.create_bindings(cmd, view, landscape)
    }

    /// Frees the atlases before it makes larger ones, or the GPU would hold both sizes at once.
    fn grow_atlases(&mut self, cmd: &mut Commands) -> Result<()> {
        (self.atlas, self.baked_albedo) = (Atlas::new(cmd, UVec2::ONE)?, BakedAlbedoAtlas::new(cmd, UVec2::ONE)?);
        cmd.submit_and_wait()?;
        let size = self.tiles.get_atlas_size();
        (self.atlas, self.baked_albedo) = (Atlas::new(cmd, size)?, BakedAlbedoAtlas::new(cmd, size)?);
        self.tiles.uploads.clear();
        self.tiles.reload_tiles(|_| true)
    }

    /// Returns the number of triangles.
    pub fn draw_opaque(
        &self,
        pass: &mut Pass,
        grid: &Grid,
        view: &View,
        lighting: lighting::Bindings,
        materials: &Materials,
    ) -> Result<u64> {
        let (ground, drape) = self.uniforms.expect("`publish_results` comes first");
        let cull = if self.tree.is_underside_hidden && view.camera == view.culling { Cull::Back } else { Cull::None };
        pass.record_labeled("landscape", |pass| {
            let near = patch::Bindings {
                view: view.bindings,
                lighting: lighting::Bindings { has_own_terrain_shadow: true, ..lighting },
                ground,
                drape,
                tables: materials.bind_tables(),
                triplanar: materials.bind_triplanar(),
                overlay: materials.bind_overlay(),
                patches: pass.upload(&self.lod_buckets.patches)?,
                stitches: pass.upload(&self.lod_buckets.stitches)?,
                heights: self.atlas.heights.as_sampled(Sampler::Nearest),
                slopes: self.atlas.slopes.as_sampled(Sampler::Linear),
                baked_colors: self.baked_albedo.image.as_sampled(Sampler::Linear),
                only_baked: false,
                skews_centroids: self.is_software,
            };
            let middle = patch::Bindings { triplanar: materials.bind_triplanar_without_detail(), ..near };
            let shaders = [near, middle, patch::Bindings { only_baked: true, ..middle }];
            for ((name, bindings), [patches, stitches]) in
                shading_lod::NAMES.iter().zip(shaders).zip(&self.lod_buckets.ranges)
            {
                if patches.is_empty() && stitches.is_empty() && !pass.is_dry_run() {
                    continue;
                }
                pass.record_labeled(name, |pass| {
                    pass.bind_program(
                        DrawState { cull, ..DrawState::OPAQUE },
                        &bindings,
                        patch::Params { stitching: 0 },
                    )?;
                    if !patches.is_empty() {
                        pass.draw_indexed(grid.get_block_indices(PATCH), patches.clone());
                    }
                    if !stitches.is_empty() {
                        // On flat ground a stitch is degenerate, and its winding depends on rounding.
                        pass.set_cull_mode(Cull::None);
                        pass.push_constants(patch::Params { stitching: 1 });
                        pass.draw(6 * stitches.start..6 * stitches.end, 0..1);
                    }
                    Ok(())
                })?;
            }
            if view.mode == ViewMode::Bounds {
                outline::draw_aabbs(pass, view, self.tree.iter_bounds(&view.culling))?;
            }
            Ok(2 * (u64::from(self.tree.get_drawn_count() * PATCH * PATCH) + self.stitches.len() as u64))
        })
    }
}

fn get_landscape(scene: &Scene) -> &Landscape {
    scene.landscape.as_ref().expect("a heightfield exists only for a scene with a landscape")
}

/// Maps camera-relative ground positions to their positions in the previous frame, ignoring LOD changes.
pub fn compute_previous_from_ground(view: &View, scene: &Scene, previous: &Scene) -> Mat4 {
    let Some((current, old)) = scene.landscape.as_ref().zip(previous.landscape.as_ref()) else { return Mat4::IDENTITY };
    let scale = dvec3(1.0, if current.height_scale > 0.0 { old.height_scale / current.height_scale } else { 1.0 }, 1.0);
    let translation = (view.camera.eye - current.origin) * (scale - DVec3::ONE) + (old.origin - current.origin);
    Mat4::from_translation(translation.as_vec3()) * Mat4::from_scale(scale.as_vec3())
}

/// Whether `new` can reuse the images and unchanged tiles of `old`.
fn has_same_layout(old: &Heightmap, new: &Heightmap) -> bool {
    let get_layout_key =
        |map: &Heightmap| map.is_in_memory().then(|| (map.size(), map.spacing(), map.get_metres_per_unit()));
    get_layout_key(old).is_some() && get_layout_key(old) == get_layout_key(new)
}
