//! CPU-side LRU cache that maps drape tiles to atlas slots and tracks pending reads.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use glam::UVec2;
use rayon::prelude::*;

use crate::error::Result;
use crate::scene::landscape::drape::{DrapePyramid, DrapeTexel};
use crate::scene::landscape::pyramid::TileId;
use crate::scene::landscape::tile::TILE;
use crate::shaders::terrain::heightfield::drape::{DRAPE_BORDER_TEXELS, DRAPE_SLOT_TEXELS};
use crate::terrain::heightfield::loader::PendingLoad;

/// Tiles being read at once, which also bounds what one frame uploads: 4.5 MiB.
const MAX_PENDING_TILES: usize = 64;

pub struct DrapeResidency {
    pyramid: Arc<DrapePyramid>,
    pub slot_count: usize,
    slots: HashMap<TileId, Slot>,
    pending: HashMap<TileId, PendingLoad<Vec<DrapeTexel>>>,
    frame: u64,
}

struct Slot {
    index: u32,
    last_selected_frame: u64,
}

impl DrapeResidency {
    pub fn new(pyramid: Arc<DrapePyramid>, slot_count: usize) -> Self {
        Self { pyramid, slot_count, slots: HashMap::new(), pending: HashMap::new(), frame: 0 }
    }

    /// Requests the `selected` tiles, which must fit in the atlas, and returns the slots that need an upload.
    /// If `is_blocking`, all of them are resident afterward; otherwise at least the first.
    pub fn load_tiles(&mut self, selected: &[TileId], is_blocking: bool) -> Result<Vec<(u32, Vec<DrapeTexel>)>> {
        self.frame += 1;
        let mut missing = Vec::new();
        for id in selected {
            match self.slots.get_mut(id) {
                Some(slot) => slot.last_selected_frame = self.frame,
                None => missing.push(*id),
            }
        }
        let loaded = if is_blocking || self.slots.is_empty() {
            missing.truncate(if is_blocking { missing.len() } else { 1 });
            missing.par_iter().map(|&id| Ok((id, read_tile(&self.pyramid, id)?))).collect::<Result<_>>()?
        } else {
            self.poll_reads(&missing)?
        };

        // Least recently selected last.
        let is_needed = self.slots.len() + loaded.len() > self.slot_count;
        let evictable = self.slots.iter().filter(|(_, slot)| is_needed && slot.last_selected_frame < self.frame);
        let mut evictable: Vec<_> = evictable.map(|(id, slot)| (slot.last_selected_frame, *id)).collect();
        evictable.sort_unstable_by_key(|&(frame, _)| std::cmp::Reverse(frame));
        let mut uploads = Vec::new();
        for (id, texels) in loaded {
            let index = if self.slots.len() < self.slot_count {
                self.slots.len() as u32
            } else {
                let evicted = evictable.pop().and_then(|(_, id)| self.slots.remove(&id));
                evicted.expect("no more tiles are selected than there are slots").index
            };
            self.slots.insert(id, Slot { index, last_selected_frame: self.frame });
            uploads.push((index, texels));
        }
        Ok(uploads)
    }

    /// Collects the finished reads of tiles that are still `missing`, and starts more.
    fn poll_reads(&mut self, missing: &[TileId]) -> Result<Vec<(TileId, Vec<DrapeTexel>)>> {
        let mut finished = HashMap::new();
        self.pending.retain(|&id, read| read.poll_result().map(|result| finished.insert(id, result)).is_none());
        let mut loaded = Vec::new();
        for &id in missing {
            if let Some(result) = finished.remove(&id) {
                loaded.push((id, result?));
            } else if self.pending.len() < MAX_PENDING_TILES {
                let pyramid = self.pyramid.clone();
                self.pending.entry(id).or_insert_with(|| PendingLoad::spawn(move || read_tile(&pyramid, id)));
            }
        }
        Ok(loaded)
    }

    /// The slots of those `selected` tiles that are resident together with all their ancestors.
    pub fn list_pages(&self, selected: &[TileId]) -> Vec<(TileId, u32)> {
        let mut listed = HashSet::new();
        let list_page = |&id: &TileId| {
            let slot = self.slots.get(&id).filter(|_| listed.is_empty() || listed.contains(&id.get_parent()))?;
            listed.insert(id);
            Some((id, slot.index))
        };
        selected.iter().filter_map(list_page).collect()
    }
}

/// A tile with its border.
fn read_tile(pyramid: &DrapePyramid, id: TileId) -> Result<Vec<DrapeTexel>> {
    pyramid.read_level(
        id.level,
        (id.coordinates * TILE).as_ivec2() - DRAPE_BORDER_TEXELS as i32,
        UVec2::splat(DRAPE_SLOT_TEXELS),
    )
}
