//! The fixed GPU memory that holds every chunk's mesh.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use glam::{UVec2, UVec4};

use crate::error::Result;
use crate::gpu::{Buffer, Device};
use crate::shaders::PackedQuad;
use crate::shaders::terrain::voxel::quad;

/// Parallel arrays, laid out as shaders/terrain/voxel/packing.glsl says. A Surface Nets mesh has about as many vertices as
/// quads, so a chunk takes the same range of each.
pub struct Pool {
    pub vertices: Buffer<UVec4>,
    pub quads: Buffer<PackedQuad>,
    pub palette_overflow: Buffer<UVec2>,
    /// Entries of `palette_overflow` for each quad: a palette has at most 16 types, and never more than the scene has.
    pub overflow_groups: u32,
    pub allocator: RangeAllocator,
}

impl Pool {
    /// A pool of at most `bytes`.
    pub fn with_bytes(device: &Arc<Device>, bytes: usize, type_count: usize) -> Result<Self> {
        let overflow_bytes = size_of::<UVec2>() * count_overflow_groups(type_count);
        let max_bindable =
            device.get_limits().max_storage_buffer_range as usize / overflow_bytes.max(size_of::<PackedQuad>());
        let entry_bytes = size_of::<UVec4>() + size_of::<PackedQuad>() + overflow_bytes;
        Self::new(device, (bytes / entry_bytes).min(max_bindable), type_count)
    }

    pub fn new(device: &Arc<Device>, capacity: usize, type_count: usize) -> Result<Self> {
        Ok(Self {
            vertices: Buffer::new(device, "voxel vertices", capacity)?,
            quads: Buffer::new(device, "voxel quads", capacity)?,
            palette_overflow: Buffer::new(
                device,
                "voxel palette overflow",
                capacity * count_overflow_groups(type_count),
            )?,
            overflow_groups: count_overflow_groups(type_count) as u32,
            allocator: RangeAllocator::new(capacity as u32),
        })
    }

    pub fn bind_quads(&self) -> quad::Bindings {
        quad::Bindings { palette_overflow: self.palette_overflow.as_slice(), overflow_groups: self.overflow_groups }
    }
}

fn count_overflow_groups(type_count: usize) -> usize {
    type_count.clamp(1, 16).div_ceil(4) - 1
}

/// A first-fit range allocator that coalesces free ranges.
pub struct RangeAllocator {
    pub capacity: u32,
    pub used: u32,
    /// The start of each free range, and its end. No two touch.
    free: BTreeMap<u32, u32>,
}

impl RangeAllocator {
    fn new(capacity: u32) -> Self {
        Self { capacity, used: 0, free: BTreeMap::from([(0, capacity)]) }
    }

    pub fn allocate_range(&mut self, length: u32) -> Option<Range<u32>> {
        let (&start, &end) = self.free.iter().find(|&(start, end)| end - start >= length)?;
        self.free.remove(&start);
        if start + length < end {
            self.free.insert(start + length, end);
        }
        self.used += length;
        Some(start..start + length)
    }

    pub fn free_range(&mut self, range: Range<u32>) {
        self.used -= range.end - range.start;
        let end = self.free.remove(&range.end).unwrap_or(range.end);
        let previous = self.free.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        self.free.insert(previous.map_or(range.start, |(&start, _)| start), end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocated_ranges_are_disjoint_and_coalesce_when_freed() {
        let (mut allocator, mut random, mut allocated) =
            (RangeAllocator::new(1000), fastrand::Rng::with_seed(1), Vec::<Range<u32>>::new());
        for _ in 0..2000 {
            match allocator.allocate_range(random.u32(1..60)) {
                Some(new) => {
                    assert!(
                        new.end <= 1000 && allocated.iter().all(|old| old.end <= new.start || new.end <= old.start)
                    );
                    allocated.push(new);
                }
                None => allocator.free_range(allocated.swap_remove(random.usize(..allocated.len()))),
            }
        }
        allocated.into_iter().for_each(|range| allocator.free_range(range));
        assert_eq!(allocator.allocate_range(1000), Some(0..1000));
    }
}
