//! A draped image as a virtual texture, so that its GPU memory depends on the screen and not on the image.
//!
//! Each frame `selection` chooses tiles, `residency` gives them slots of the atlas, and the page table tells
//! `drape.glsl` where they are.

mod residency;
mod selection;

use std::convert::identity;
use std::sync::Arc;

use bytemuck::Zeroable;
use glam::{UVec2, Vec3Swizzles, uvec2};

use self::residency::DrapeResidency;
pub use self::selection::VisibleGround;
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Buffer, Commands, Format, Image, ImageDesc, Region, Sampler};
use crate::scene::landscape::drape::{DrapePyramid, DrapeTexel};
use crate::scene::landscape::pyramid::TileId;
use crate::scene::landscape::tile::TILE;
use crate::scene::landscape::{Cache, Landscape};
use crate::scene::surface::Overlay;
use crate::settings::ViewMode;
use crate::shaders::DrapeUniforms;
use crate::shaders::terrain::heightfield::drape::{self as glsl, DRAPE_SLOT_TEXELS};

const _: () = assert!(glsl::DRAPE_TILE_TEXELS == TILE && DRAPE_SLOT_TEXELS == TILE + 2 * glsl::DRAPE_BORDER_TEXELS);
/// Trilinear filtering needs up to 5.3 texels for each pixel; the rest is for tiles that are partly hidden.
const TEXELS_PER_PIXEL: usize = 10;
/// 18 MiB. A small view needs more than its share, since each level needs whole tiles.
const MIN_SLOT_COUNT: usize = 256;
/// 254 MiB.
const MAX_SLOT_COUNT: usize = 3600;

pub struct DrapeTexture {
    /// Without a drape, one texel and one entry fill the bindings.
    atlas: Image,
    page_table: Buffer<u32>,
    source: Option<Source>,
    /// Whether the image differs from the last frame's because tiles arrived, or will.
    pub is_streaming: bool,
}

struct Source {
    overlay: Overlay,
    pyramid: Arc<DrapePyramid>,
    residency: DrapeResidency,
    /// The tiles in the page table, with their slots.
    pages: Vec<(TileId, u32)>,
    is_complete: bool,
    /// Slots and their texels, if the atlas or the page table is out of date.
    uploads: Option<Vec<(u32, Vec<DrapeTexel>)>>,
}

impl DrapeTexture {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        let atlas = create_atlas(cmd, UVec2::ONE)?;
        let page_table =
            cmd.create_buffer_with_data("drape page table", &[glsl::DRAPE_ABSENT], AccessState::FRAGMENT_READ)?;
        Ok(Self { atlas, page_table, source: None, is_streaming: false })
    }

    /// Selects and reads the tiles that `ground` shows.
    pub fn prepare_tiles(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        overlay: Option<&Overlay>,
        ground: &VisibleGround,
    ) -> Result<()> {
        self.set_source(cmd, view, overlay, ground)?;
        self.is_streaming = false;
        let Some(source) = &mut self.source else { return Ok(()) };
        let selected = ground.select_tiles(&source.pyramid, source.residency.slot_count);
        let uploads =
            source.residency.load_tiles(&selected, view.wait_for_streaming || source.pyramid.is_in_memory())?;
        let mut pages = source.residency.list_pages(&selected);
        pages.sort_unstable_by_key(|&(_, slot)| slot);
        let was_complete = std::mem::replace(&mut source.is_complete, pages.len() == selected.len());
        self.is_streaming = !(was_complete && source.is_complete);
        if pages != source.pages || !uploads.is_empty() {
            source.pages = pages;
            source.uploads.get_or_insert_default().extend(uploads);
        }
        Ok(())
    }

    pub fn upload_tiles(&mut self, cmd: &mut Commands) -> Result<()> {
        let Some((uploads, source)) = self.source.as_mut().and_then(|source| Some((source.uploads.take()?, &*source)))
        else {
            return Ok(());
        };
        cmd.record_scope("drape tiles", |cmd| {
            for (slot, texels) in uploads {
                let origin = locate_slot(&self.atlas, slot) * DRAPE_SLOT_TEXELS;
                let region =
                    Region { origin, size: UVec2::splat(DRAPE_SLOT_TEXELS), ..Region::from_image(&self.atlas) };
                cmd.write_image(&self.atlas, region, &texels)?;
            }
            write_page_table(cmd, &self.page_table, &self.atlas, source)
        })
    }

    /// The value of `DRAPE_COVERAGE`. The weight view shows no drape.
    pub fn get_coverage(&self, view: &View) -> u32 {
        match self.source.as_ref().filter(|_| !matches!(view.mode, ViewMode::Weight(_))) {
            None => glsl::DRAPE_NONE,
            Some(source) if source.pyramid.is_opaque => glsl::DRAPE_OPAQUE,
            Some(_) => glsl::DRAPE_PARTIAL,
        }
    }

    /// What `drape.glsl` reads, ready for fragment shaders.
    pub fn create_bindings(&self, cmd: &mut Commands, view: &View, landscape: &Landscape) -> Result<glsl::Bindings> {
        let uniforms =
            self.source.as_ref().map(|source| compute_uniforms(&source.pyramid, &self.atlas, view, landscape));
        cmd.transition_image(&self.atlas, AccessState::FRAGMENT_READ);
        Ok(glsl::Bindings {
            drape_atlas: self.atlas.as_sampled(Sampler::Anisotropic),
            drape: cmd.upload(uniforms.as_slice())?,
            drape_pages: self.page_table.as_slice(),
            drape_coverage: self.get_coverage(view),
        })
    }

    /// Starts with an empty atlas if the image or the map has changed, or the view needs more slots.
    fn set_source(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        overlay: Option<&Overlay>,
        ground: &VisibleGround,
    ) -> Result<()> {
        let map = &ground.landscape.heightmap;
        let current =
            self.source.as_ref().filter(|source| Some(&source.overlay) == overlay && source.pyramid.is_built_for(map));
        let (overlay, pyramid) = match (current, overlay.and_then(|overlay| Some((overlay, overlay.to_drape()?)))) {
            (Some(source), _) => (source.overlay.clone(), source.pyramid.clone()),
            (None, Some((overlay, drape))) => {
                (overlay.clone(), drape.get_pyramid(map, &Cache::default(), &|_| (), identity)?)
            }
            (None, None) if self.source.is_none() => return Ok(()),
            (None, None) => return Self::new(cmd).map(|empty| *self = empty),
        };
        let tile_count =
            pyramid.get_tile_index(TileId { level: pyramid.get_level_count() - 1, coordinates: UVec2::ZERO }) + 1;
        let slots_for_view = view.culling.size.element_product() as usize * TEXELS_PER_PIXEL / (TILE * TILE) as usize;
        let max_column_count = (cmd.device.get_limits().max_image_dimension2_d / DRAPE_SLOT_TEXELS) as usize;
        let max_slot_count = MAX_SLOT_COUNT.min(max_column_count.pow(2));
        // In steps, so that resizing a window seldom reads every tile again.
        let slot_count = slots_for_view.max(1).next_multiple_of(MIN_SLOT_COUNT).min(max_slot_count).min(tile_count);
        if current.is_some_and(|source| source.residency.slot_count >= slot_count) {
            return Ok(());
        }
        let column_count = (slot_count as f64).sqrt().ceil() as u32;
        self.atlas =
            create_atlas(cmd, uvec2(column_count, (slot_count as u32).div_ceil(column_count)) * DRAPE_SLOT_TEXELS)?;
        self.page_table = Buffer::new(&cmd.device, "drape page table", tile_count)?;
        let residency = DrapeResidency::new(pyramid.clone(), slot_count);
        self.source = Some(Source { overlay, pyramid, residency, pages: Vec::new(), is_complete: true, uploads: None });
        Ok(())
    }
}

fn create_atlas(cmd: &Commands, size: UVec2) -> Result<Image> {
    Image::new(&cmd.device, "drape atlas", ImageDesc::new(Format::R8G8B8A8_SRGB, size))
}

/// The column and row of a slot.
fn locate_slot(atlas: &Image, slot: u32) -> UVec2 {
    let column_count = atlas.get_size().x / DRAPE_SLOT_TEXELS;
    uvec2(slot % column_count, slot / column_count)
}

fn write_page_table(cmd: &mut Commands, page_table: &Buffer<u32>, atlas: &Image, source: &Source) -> Result<()> {
    let mut entries = vec![glsl::DRAPE_ABSENT; page_table.len()];
    for &(id, slot) in &source.pages {
        entries[source.pyramid.get_tile_index(id)] = locate_slot(atlas, slot).dot(uvec2(1, 1 << 16));
    }
    cmd.record_barrier(AccessState::FRAGMENT_READ | AccessState::COPY_WRITE, AccessState::COPY_WRITE);
    cmd.write_buffer(page_table.as_slice(), &entries)?;
    cmd.record_barrier(AccessState::COPY_WRITE, AccessState::FRAGMENT_READ);
    Ok(())
}

fn compute_uniforms(pyramid: &DrapePyramid, atlas: &Image, view: &View, landscape: &Landscape) -> DrapeUniforms {
    let texel_from_sample = pyramid.texel_from_sample;
    let mut uniforms = DrapeUniforms {
        texels_per_metre: texel_from_sample.transform_vector2(landscape.heightmap.spacing().recip()).as_vec2(),
        texel_at_eye: (texel_from_sample.transform_point2(landscape.to_samples(view.camera.eye.xz())) + 0.5).as_vec2(),
        size: pyramid.size.as_vec2(),
        atlas_texel: atlas.get_size().as_vec2().recip(),
        top_level: pyramid.get_level_count() - 1,
        ..DrapeUniforms::zeroed()
    };
    for (level, entry) in (0..pyramid.get_level_count()).zip(&mut uniforms.levels) {
        entry.x = pyramid.get_tile_index(TileId { level, coordinates: UVec2::ZERO }) as u32;
        entry.y = pyramid.get_tile_counts(level).x;
    }
    uniforms
}
