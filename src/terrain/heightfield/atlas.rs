//! The resident tiles on the GPU: heights for the vertices, and slopes for the pixels.

use glam::UVec2;

use super::residency::Residency;
use crate::error::Result;
use crate::gpu::{AccessState, Commands, Format, Image, ImageDesc, Region, Sampler};
use crate::shaders::terrain::heightfield::{slopes, slot::SLOT_TEXELS};

pub struct Atlas {
    pub heights: Image,
    pub slopes: Image,
}

impl Atlas {
    pub fn new(cmd: &Commands, size: UVec2) -> Result<Self> {
        Ok(Self {
            heights: Image::new(&cmd.device, "tile heights", ImageDesc::new(Format::R32_SFLOAT, size))?,
            slopes: Image::new(
                &cmd.device,
                "tile slopes",
                ImageDesc::new(Format::R16G16_SFLOAT, size).with_storage_usage(),
            )?,
        })
    }

    /// Uploads newly loaded tiles and computes their slopes.
    pub fn upload_new_tiles(&mut self, cmd: &mut Commands, tiles: &mut Residency) -> Result<()> {
        if !tiles.uploads.is_empty() {
            cmd.record_scope("heightfield tiles", |cmd| self.record_uploads(cmd, tiles))?;
        }
        Ok(())
    }

    fn record_uploads(&self, cmd: &mut Commands, tiles: &mut Residency) -> Result<()> {
        // A slot that was filled twice keeps its last tile.
        let mut uploads = std::mem::take(&mut tiles.uploads);
        uploads.reverse();
        uploads.sort_by_key(|&(slot, _)| slot);
        uploads.dedup_by_key(|&mut (slot, _)| slot);

        let mut loaded = Vec::new();
        for (slot, heights) in uploads {
            let origin = Residency::get_slot_origin(slot);
            let region = Region { origin, size: UVec2::splat(SLOT_TEXELS), ..Region::from_image(&self.heights) };
            cmd.write_image(&self.heights, region, &heights)?;
            loaded.push(tiles.get_tile_placement(slot));
        }
        cmd.transition_image(&self.heights, AccessState::COMPUTE_READ);
        cmd.transition_image(&self.slopes, AccessState::COMPUTE_WRITE);
        let bindings = slopes::Bindings {
            tiles: cmd.upload(&loaded)?,
            heights: self.heights.as_sampled(Sampler::Nearest),
            slopes: self.slopes.as_storage(),
        };
        let params = slopes::Params {
            last_sample: tiles.map.size().as_ivec2() - 1,
            slope_per_unit: tiles.map.get_metres_per_unit() / tiles.map.spacing().as_vec2(),
        };
        cmd.dispatch("slopes", &bindings, params, UVec2::splat(SLOT_TEXELS - 1).extend(loaded.len() as u32))
    }
}
