//! Repairs T-junctions and cracks between patches, so that every interior edge has exactly two triangles.
//!
//! Both sides of a border share its end vertices. Where they differ at the midpoint, because one side lacks that vertex
//! or has another morph factor, a vertical stitch joins the two positions; then each half is processed recursively. A
//! stitch lies between two surfaces that satisfy the screen-space error bound, so it satisfies it too, and adjacent
//! patches may differ by any number of levels.

use glam::UVec2;

use super::quadtree::{NodeState, Quadtree, QuadtreeNode};
use super::residency::Residency;
use crate::error::Result;
use crate::scene::landscape::tile::PATCH;
use crate::shaders::GroundStitch;

/// The morph factor that marks a vertex as absent on one side.
const MISSING_VERTEX: f32 = -1.0;

/// A segment of the border between two nodes.
#[derive(Clone, Copy)]
struct Border {
    /// West and east, or north and south: the smallest nodes that span the whole segment.
    sides: [usize; 2],
    /// 0 if it runs east, 1 if south.
    axis: usize,
    start: UVec2,
    /// In full-resolution samples.
    length: u32,
}

/// Replaces `stitches` with those that the tree needs.
pub fn build_stitches(tree: &mut Quadtree, tiles: &mut Residency, stitches: &mut Vec<GroundStitch>) -> Result<()> {
    stitches.clear();
    let mut seams = SeamBuilder { tree, tiles, stitches };
    for index in 0..seams.tree.nodes.len() {
        let NodeState::Split(first) = seams.tree.nodes[index].state else { continue };
        for (before, after, axis) in [(0, 2, 0), (1, 3, 0), (0, 1, 1), (2, 3, 1)] {
            let sides = [first as usize + before, first as usize + after];
            let QuadtreeNode { origin, level, .. } = seams.tree.nodes[sides[1]];
            seams.stitch_border(Border { sides, axis, start: origin, length: PATCH << level })?;
        }
    }
    Ok(())
}

struct SeamBuilder<'a> {
    tree: &'a mut Quadtree,
    tiles: &'a mut Residency,
    stitches: &'a mut Vec<GroundStitch>,
}

impl SeamBuilder<'_> {
    fn stitch_border(&mut self, border: Border) -> Result<()> {
        let Border { sides, axis, start, length } = border;
        let [a, b] = [&self.tree.nodes[sides[0]], &self.tree.nodes[sides[1]]];
        // A stitch lies within the AABBs of both sides, so it is culled if either is.
        let is_culled = a.state == NodeState::Culled || b.state == NodeState::Culled;
        let is_matching =
            a.state == NodeState::Drawn && b.state == NodeState::Drawn && (a.level, a.morph) == (b.level, b.morph);
        if is_culled || is_matching {
            return Ok(());
        }

        let (half, step) = (length / 2, UVec2::AXES[axis] * (length / 2));
        let morph = |tree_node: &QuadtreeNode| match half >> tree_node.level {
            0 => MISSING_VERTEX,
            1 => tree_node.morph,
            _ => 1.0,
        };
        let morphs = [morph(a), morph(b)];
        let finer = usize::from(b.level < a.level);
        let QuadtreeNode { origin, level, .. } = *[a, b][finer];
        let first_children = [a, b]
            .map(|tree_node| if let NodeState::Split(first) = tree_node.state { Some(first as usize) } else { None });
        if morphs[0] != morphs[1] {
            let (vertex, step) = ((start + step - origin) >> level, step >> level);
            self.stitches.push(GroundStitch {
                patch_index: self.tree.get_or_insert_patch(sides[finer], self.tiles)?,
                packed_position: vertex.x | vertex.y << 8 | step.x << 16 | step.y << 24,
                // Going east the north side is on the left; going south it is the east side.
                morphs: [morphs[axis], morphs[1 - axis]].into(),
            });
        }
        if half >> level > 1 {
            for part in 0..2 {
                // The children that touch the border: the far row or column of one side, and the near one of the other.
                let child = |side: usize| (part << axis) + ((1 - side) << (1 - axis));
                let sides = [0, 1].map(|side| first_children[side].map_or(sides[side], |first| first + child(side)));
                self.stitch_border(Border { sides, axis, start: start + step * part as u32, length: half })?;
            }
        }
        Ok(())
    }
}
