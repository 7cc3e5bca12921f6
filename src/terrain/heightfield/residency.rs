//! CPU-side LRU cache that maps height tiles to atlas slots and tracks pending loads.

use std::sync::Arc;
use std::time::Instant;

use glam::{UVec2, uvec2};

use super::loader::{self, PendingLoad};
use crate::error::Result;
use crate::scene::landscape::Heightmap;
use crate::scene::landscape::pyramid::TileId;
use crate::scene::landscape::tile::{TILE, Tile};
use crate::shaders::TilePlacement;
use crate::shaders::terrain::heightfield::slot::SLOT_TEXELS;

/// Slots per atlas row.
const COLUMN_COUNT: u32 = 31;
/// The atlas starts with up to this many rows, 97 MiB, and grows only when one frame needs more.
const INITIAL_ROWS: u32 = 16;
/// 146 MiB, for streamed maps: their view distances are larger, and growing the atlas reloads every tile.
const INITIAL_ROWS_STREAMED: u32 = 24;
/// 585 MiB.
const MAX_ROWS: u32 = 96;
/// Maximum concurrent tile loads, which also bounds one frame's uploads to 4 MiB.
const MAX_PENDING_TILES: usize = 64;
/// Duration of the blend from a parent tile to its streamed child.
const FADE_SECONDS: f32 = 0.15;
const ABSENT: u32 = u32::MAX;
const PENDING: u32 = u32::MAX - 1;

/// A tile in the atlas.
pub struct Resident {
    pub id: TileId,
    pub tile: Arc<Tile>,
    /// Blend factor, which goes from 0 to 1 after loading.
    pub fade: f32,
    last_used_frame: u64,
}

/// A tile, and the heights for its slot.
type LoadedTile = (Arc<Tile>, Vec<f32>);

pub struct Residency {
    pub map: Heightmap,
    pub slots: Vec<Resident>,
    /// Slots and heights that are waiting for upload.
    pub uploads: Vec<(u32, Vec<f32>)>,
    /// For each tile of the map: its slot, `ABSENT` or `PENDING`.
    tile_slots: Vec<u32>,
    pending: Vec<(TileId, PendingLoad<LoadedTile>)>,
    /// Atlas columns and rows, in slots.
    capacity: UVec2,
    max_rows: u32,
    frame: u64,
    frame_start: Instant,
    is_blocking: bool,
    /// Whether this frame requested a tile that is loading or still fading in.
    pub is_incomplete: bool,
    has_overflowed: bool,
}

impl Residency {
    /// `max_texels` is the device's maximum image dimension.
    pub fn new(map: &Heightmap, max_texels: u32) -> Self {
        let count = map.get_layout().get_tile_count();
        let max_rows = MAX_ROWS.min(max_texels / SLOT_TEXELS).min((count as u32).div_ceil(COLUMN_COUNT));
        let initial_rows = if map.is_in_memory() { INITIAL_ROWS } else { INITIAL_ROWS_STREAMED };
        Self {
            map: map.clone(),
            slots: Vec::new(),
            uploads: Vec::new(),
            tile_slots: vec![ABSENT; count],
            pending: Vec::new(),
            capacity: uvec2(COLUMN_COUNT.min(count as u32), initial_rows.min(max_rows)),
            max_rows,
            frame: 0,
            frame_start: Instant::now(),
            is_blocking: true,
            is_incomplete: false,
            has_overflowed: false,
        }
    }

    /// The size that the atlas must have.
    pub fn get_atlas_size(&self) -> UVec2 {
        self.capacity * SLOT_TEXELS
    }

    /// A slot's first texel.
    pub fn get_slot_origin(slot: u32) -> UVec2 {
        uvec2(slot % COLUMN_COUNT, slot / COLUMN_COUNT) * SLOT_TEXELS
    }

    /// The slot that holds a texel.
    pub fn get_slot_at_texel(texel: UVec2) -> u32 {
        (texel / SLOT_TEXELS).dot(uvec2(1, COLUMN_COUNT))
    }

    /// The position of the tile in `slot`, in the atlas and on the map.
    pub fn get_tile_placement(&self, slot: u32) -> TilePlacement {
        let TileId { level, coordinates: position } = self.slots[slot as usize].id;
        TilePlacement {
            slot: Self::get_slot_origin(slot).as_ivec2(),
            first_cell: (position * TILE).as_ivec2(),
            level: level as i32,
        }
    }

    /// Inserts the tiles whose loads have completed. If `is_blocking`, this frame's requests load synchronously.
    pub fn begin_frame(&mut self, is_blocking: bool) -> Result<()> {
        let seconds = std::mem::replace(&mut self.frame_start, Instant::now()).elapsed().as_secs_f32();
        (self.is_blocking, self.is_incomplete) = (is_blocking, false);
        for slot in 0..self.slots.len() {
            // One level fades at a time, or a child would appear half morphed when its parent finished.
            let Resident { id, fade, .. } = self.slots[slot];
            if fade < 1.0
                && (is_blocking
                    || self.find_slot(id.get_parent()).is_none_or(|parent| self.slots[parent as usize].fade == 1.0))
            {
                self.slots[slot].fade = if is_blocking { 1.0 } else { (fade + seconds / FADE_SECONDS).min(1.0) };
            }
        }
        for (id, pending) in std::mem::take(&mut self.pending) {
            let index = self.map.get_layout().get_tile_index(id);
            match pending.poll_result() {
                None if !is_blocking => self.pending.push((id, pending)),
                None => self.tile_slots[index] = ABSENT,
                Some(loaded) => {
                    self.tile_slots[index] = ABSENT;
                    self.insert_tile(id, loaded?, f32::from(is_blocking));
                }
            }
        }
        self.frame += 1;
        Ok(())
    }

    /// Returns the slot of `id` and updates its LRU stamp if it is resident; otherwise starts a load, and returns
    /// `None` unless that load is synchronous.
    #[inline]
    pub fn request_tile(&mut self, id: TileId) -> Result<Option<u32>> {
        let Some(slot) = self.find_slot(id) else { return self.start_load(id) };
        let resident = &mut self.slots[slot as usize];
        resident.last_used_frame = self.frame;
        self.is_incomplete |= resident.fade < 1.0;
        Ok(Some(slot))
    }

    /// Switches to an edited copy of the map, and reloads each tile that changed or borders a changed one.
    pub fn replace_heightmap(&mut self, map: &Heightmap) -> Result<()> {
        let old = std::mem::replace(&mut self.map, map.clone());
        self.reload_tiles(|id| {
            let mut neighbors =
                map.get_layout().iter_overlapping_tiles(id.level, id.coordinates * TILE, (id.coordinates + 1) * TILE);
            neighbors.any(|id| !matches!((old.get_tile(id), map.get_tile(id)), (Ok(a), Ok(b)) if Arc::ptr_eq(&a, &b)))
        })
    }

    /// Reloads the resident tiles for which `is_stale` is true, and queues them for upload.
    pub fn reload_tiles(&mut self, is_stale: impl Fn(TileId) -> bool) -> Result<()> {
        for (slot, resident) in (0..).zip(&mut self.slots).filter(|(_, resident)| is_stale(resident.id)) {
            let (tile, heights) = load_tile(&self.map, resident.id)?;
            resident.tile = tile;
            self.uploads.push((slot, heights));
        }
        Ok(())
    }

    #[inline]
    fn find_slot(&self, id: TileId) -> Option<u32> {
        Some(self.tile_slots[self.map.get_layout().get_tile_index(id)]).filter(|&slot| slot < PENDING)
    }

    fn start_load(&mut self, id: TileId) -> Result<Option<u32>> {
        let index = self.map.get_layout().get_tile_index(id);
        if self.tile_slots[index] == ABSENT && self.find_lru_slot().is_none() {
            return Ok(None);
        }
        if self.is_blocking || id.level == self.map.get_layout().get_top_level() {
            return Ok(self.insert_tile(id, load_tile(&self.map, id)?, 1.0));
        }
        if self.tile_slots[index] == ABSENT && self.pending.len() < MAX_PENDING_TILES {
            let map = self.map.clone();
            self.pending.push((id, PendingLoad::spawn(move || load_tile(&map, id))));
            self.tile_slots[index] = PENDING;
        }
        self.is_incomplete = true;
        Ok(None)
    }

    fn insert_tile(&mut self, id: TileId, (tile, heights): LoadedTile, fade: f32) -> Option<u32> {
        let slot = self.find_lru_slot()?;
        let resident = Resident { id, tile, fade, last_used_frame: self.frame };
        match self.slots.get_mut(slot as usize) {
            Some(old) => {
                self.tile_slots[self.map.get_layout().get_tile_index(std::mem::replace(old, resident).id)] = ABSENT
            }
            None => self.slots.push(resident),
        }
        self.tile_slots[self.map.get_layout().get_tile_index(id)] = slot;
        self.uploads.push((slot, heights));
        Some(slot)
    }

    /// Returns a free slot, else the least recently used one (children before parents), else one in a grown atlas.
    fn find_lru_slot(&mut self) -> Option<u32> {
        let next = self.slots.len() as u32;
        if next < self.capacity.element_product() {
            return Some(next);
        }
        let unused = (0..).zip(&self.slots).filter(|(_, resident)| resident.last_used_frame < self.frame);
        if let Some((slot, _)) = unused.min_by_key(|(_, resident)| (resident.last_used_frame, resident.id.level)) {
            return Some(slot);
        }
        if self.capacity.y < self.max_rows {
            self.capacity.y = (self.capacity.y * 3 / 2).min(self.max_rows);
            return Some(next);
        }
        if !std::mem::replace(&mut self.has_overflowed, true) {
            log::warn!(
                "the view needs over {next} tiles, so distant ground is coarser than asked: raise --pixel-error"
            );
        }
        None
    }
}

fn load_tile(map: &Heightmap, id: TileId) -> Result<LoadedTile> {
    let heights =
        loader::read_region(map, id.level, (id.coordinates * TILE).as_ivec2() - 1, UVec2::splat(SLOT_TEXELS))?;
    Ok((map.get_tile(id)?.into_owned(), heights))
}
