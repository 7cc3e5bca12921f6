//! Albedo cache for distant terrain, baked per tile into an atlas with the layout of the slope atlas.
//!
//! Distant triangles are a few pixels wide, and a GPU shades whole 2 x 2 quads, so quad overdraw is high. At that
//! distance the materials have little detail finer than the samples, so one texel per cell is enough.

use glam::{UVec2, Vec4Swizzles};

use super::atlas::Atlas;
use super::quadtree::{self, Quadtree};
use super::residency::Residency;
use super::shadow_clipmap::ShadowClipmap;
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Commands, Format, Image, ImageDesc, Sampler};
use crate::scene::landscape::Landscape;
use crate::scene::landscape::pyramid::TileId;
use crate::scene::surface::Surface;
use crate::settings::ViewMode;
use crate::shaders::terrain::heightfield::{bake_albedo, slot::SLOT_TEXELS};
use crate::terrain::materials::Materials;

/// In metres. Baking smaller cells would lose the normal detail of the materials' macro textures.
const MIN_BAKED_CELL_SIZE: f64 = 24.0;
/// Baked albedo fades in as the projected size of those cells goes from the first value to the second, in pixels.
const FADE_PIXELS: [f32; 2] = [2.9, 2.4];

const NEVER_BAKED: [f32; 2] = [0.5 * f32::MAX, f32::MAX];

/// The depth range over which baked albedo fades in. The weight view and hidden materials are never baked.
pub fn compute_fade_depths(view: &View, landscape: &Landscape, are_materials_hidden: bool) -> [f32; 2] {
    if are_materials_hidden || matches!(view.mode, ViewMode::Weight(_)) {
        return NEVER_BAKED;
    }
    let level = (MIN_BAKED_CELL_SIZE / landscape.heightmap.spacing().max_element()).log2().ceil().max(0.0);
    let depth = quadtree::compute_slope_level_depth(landscape, &view.culling) * level.exp2() as f32;
    FADE_PIXELS.map(|pixels| depth * quadtree::SLOPE_PIXELS / pixels)
}

pub struct BakedAlbedoAtlas {
    pub image: Image,
    /// The tile whose albedo each slot holds.
    baked: Vec<Option<TileId>>,
    /// The surface and the height scale that they were baked for.
    cache_key: Option<(Surface, f64)>,
}

/// The inputs of the albedo bake.
pub struct BakeInputs<'a> {
    pub landscape: &'a Landscape,
    pub surface: &'a Surface,
    pub materials: &'a Materials,
    pub tiles: &'a Residency,
    pub atlas: &'a Atlas,
    pub visibility: &'a ShadowClipmap,
}

impl BakedAlbedoAtlas {
    pub fn new(cmd: &Commands, size: UVec2) -> Result<Self> {
        let image = Image::new(
            &cmd.device,
            "baked albedo atlas",
            ImageDesc::new(Format::R8G8B8A8_UNORM, size).with_storage_usage(),
        )?;
        Ok(Self { image, baked: Vec::new(), cache_key: None })
    }

    /// Marks every slot as stale. Call it when the heights change.
    pub fn invalidate_cache(&mut self) {
        self.baked.clear();
    }

    /// Bakes the stale tiles of every patch that extends beyond `min_depth` metres, and transitions the image for
    /// drawing.
    pub fn bake_stale_tiles(
        &mut self,
        cmd: &mut Commands,
        tree: &Quadtree,
        min_depth: f32,
        inputs: BakeInputs,
    ) -> Result<()> {
        let BakeInputs { landscape, surface, tiles, .. } = inputs;
        if self.cache_key.as_ref().is_none_or(|(old, scale)| old != surface || *scale != landscape.height_scale) {
            self.cache_key = Some((surface.clone(), landscape.height_scale));
            self.invalidate_cache();
        }
        self.baked.resize(tiles.slots.len(), None);

        let mut stale = Vec::new();
        for (patch, _) in
            tree.patches.iter().zip(&tree.depths).filter(|(_, [_, max_distance])| *max_distance > min_depth)
        {
            let texels = patch.slope_texels;
            for slot in [texels.xy(), texels.zw()].map(|texel| Residency::get_slot_at_texel(texel.as_uvec2())) {
                let id = Some(tiles.slots[slot as usize].id);
                if std::mem::replace(&mut self.baked[slot as usize], id) != id {
                    stale.push(slot);
                }
            }
        }
        if min_depth < NEVER_BAKED[0] {
            self.bake_tiles(cmd, &stale, inputs)?;
        }
        cmd.transition_image(&self.image, AccessState::FRAGMENT_READ);
        Ok(())
    }

    /// With no `slots` it only requests the pipeline.
    fn bake_tiles(&self, cmd: &mut Commands, slots: &[u32], inputs: BakeInputs) -> Result<()> {
        let BakeInputs { landscape, materials, tiles, atlas, visibility, .. } = inputs;
        let (visibility_map, coarsest_layer) = visibility.get_coarsest_layer();
        if !slots.is_empty() {
            [&atlas.heights, &atlas.slopes, visibility_map]
                .iter()
                .for_each(|image| cmd.transition_image(image, AccessState::COMPUTE_READ));
            cmd.transition_image(&self.image, AccessState::COMPUTE_WRITE);
        }
        let bindings = bake_albedo::Bindings {
            tiles: cmd.upload(&slots.iter().map(|&slot| tiles.get_tile_placement(slot)).collect::<Vec<_>>())?,
            heights: atlas.heights.as_sampled(Sampler::Nearest),
            slopes: atlas.slopes.as_sampled(Sampler::Nearest),
            visibility_map: visibility_map.as_sampled(Sampler::Linear),
            colors: self.image.as_storage(),
            tables: materials.bind_tables(),
            triplanar: materials.bind_triplanar_without_detail(),
        };
        let map = &landscape.heightmap;
        let params = bake_albedo::Params {
            last_sample: (map.size() - 1).as_vec2(),
            spacing: map.spacing().as_vec2(),
            metres_per_unit: map.get_metres_per_unit(),
            height_scale: landscape.height_scale as f32,
            coarsest_layer,
        };
        cmd.dispatch(
            "heightfield albedo bake",
            &bindings,
            params,
            UVec2::splat(SLOT_TEXELS - 1).extend(slots.len() as u32),
        )
    }
}
