//! Shading LOD: sorts patches and stitches into three depth buckets with progressively cheaper fragment shaders.
//!
//! A dynamic branch would skip the same work, but registers are allocated for the most expensive path, which lowers
//! occupancy on every path.

use std::ops::Range;

use super::quadtree::Quadtree;
use crate::shaders::{GroundPatch, GroundStitch};

/// The buckets' labels. Their shaders sample all textures, macro textures only, and baked albedo only.
pub const NAMES: [&str; 3] = ["near", "middle", "distant"];

#[derive(Default)]
pub struct ShadingLodBuckets {
    /// The quadtree's patches, which stitches index, followed by the drawn patches in bucket order.
    pub patches: Vec<GroundPatch>,
    pub stitches: Vec<GroundStitch>,
    /// Each bucket's range of `patches` and of `stitches`.
    pub ranges: [[Range<u32>; 2]; 3],
}

impl ShadingLodBuckets {
    /// `start_depths` are the depths at which the second and third buckets begin. Each bucket stays front to back.
    pub fn sort_draws(&mut self, tree: &Quadtree, stitches: &[GroundStitch], start_depths: [f32; 2]) {
        let get_bucket = |patch: u32| {
            start_depths.iter().rposition(|&start| tree.depths[patch as usize][0] >= start).map_or(0, |i| i + 1)
        };
        self.patches.clone_from(&tree.patches);
        self.stitches.clear();
        for bucket in 0..NAMES.len() {
            let first = [self.patches.len() as u32, self.stitches.len() as u32];
            self.patches.extend(
                (0..tree.get_drawn_count())
                    .filter(|&patch| get_bucket(patch) == bucket)
                    .map(|patch| tree.patches[patch as usize]),
            );
            self.stitches.extend(stitches.iter().filter(|stitch| get_bucket(stitch.patch_index) == bucket));
            self.ranges[bucket] = [first[0]..self.patches.len() as u32, first[1]..self.stitches.len() as u32];
        }
    }
}
