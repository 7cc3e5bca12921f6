//! Finding the ground: on a map that is mostly nodata, and above a camera that is under it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles};

use super::Scene;
use super::landscape::Landscape;
use super::landscape::pyramid::TileId;
use super::landscape::tile::{PATCH, TILE_DEPTH, iter_grid};

/// The quadtree is descended until this many nodes outline the ground.
const MIN_OUTLINE_NODES: usize = 256;
/// Separate pieces of ground are framed together if they cover this fraction of their bounding square.
const MIN_GROUP_COVERAGE: f64 = 1.0 / 16.0;

/// A square of `1 << level` cells a side, at `index` among those of its level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QuadtreeNode {
    level: u32,
    index: [u32; 2],
}

impl QuadtreeNode {
    fn get_first_cell(self) -> UVec2 {
        UVec2::from(self.index) << self.level
    }

    fn list_children(self) -> impl Iterator<Item = Self> {
        let first = 2 * UVec2::from(self.index);
        iter_grid(UVec2::splat(2)).map(move |offset| Self { level: self.level - 1, index: (first + offset).into() })
    }
}

impl Scene {
    /// If the camera is under the ground, the height of the ground above it. A camera in a cave is not.
    pub fn find_ground_above_camera(&self) -> Option<f64> {
        let eye = self.camera.eye;
        let height = match &self.voxels {
            Some(world) if world.distance(eye) < 0.0 => world.cast_ray(eye, DVec3::Y, f64::INFINITY)?.position.y,
            _ => self.landscape.as_ref()?.height(eye.x, eye.z)?,
        };
        (height > eye.y).then_some(height)
    }
}

impl Landscape {
    /// A point on the ground in the cell that is nearest to a world `x` and `z`, among those that have ground.
    pub fn find_nearest_ground(&self, x: f64, z: f64) -> Option<DVec3> {
        let position = DVec2::new(x, z);
        // Best-first search. Non-negative floats are ordered as their bits are.
        let make_entry = |node| {
            let [min, max] = self.get_node_bounds(node);
            Reverse((position.distance(position.max(min).min(max)).to_bits(), node))
        };
        let mut queue = BinaryHeap::from([make_entry(self.get_root_node())]);
        while let Some(Reverse((_, node))) = queue.pop() {
            if node.level == 0 {
                return self.find_ground_in_cell(node.get_first_cell());
            }
            queue.extend(node.list_children().filter(|&child| self.may_have_ground(child)).map(make_entry));
        }
        None
    }

    /// Points that outline the ground, or its largest connected piece if the pieces are far apart.
    pub(super) fn sample_main_ground(&self) -> Vec<DVec3> {
        let mut nodes = BTreeSet::from([self.get_root_node()]);
        while nodes.len() < MIN_OUTLINE_NODES && nodes.first().is_some_and(|node| node.level > 0) {
            nodes = nodes
                .into_iter()
                .flat_map(QuadtreeNode::list_children)
                .filter(|&it| self.may_have_ground(it))
                .collect();
        }
        let indices = || nodes.iter().map(|node| UVec2::from(node.index));
        let span = indices().reduce(UVec2::max).unwrap_or_default() - indices().reduce(UVec2::min).unwrap_or_default();
        let coverage = nodes.len() as f64 / f64::from(span.max_element() + 1).powi(2);
        let nodes = if coverage < MIN_GROUP_COVERAGE { find_largest_component(nodes) } else { Vec::from_iter(nodes) };
        let corners = nodes.into_iter().flat_map(|node| self.get_node_bounds(node));
        corners.filter_map(|corner| self.find_nearest_ground(corner.x, corner.y)).collect()
    }

    fn get_root_node(&self) -> QuadtreeNode {
        QuadtreeNode { level: PATCH.ilog2() + TILE_DEPTH + self.heightmap.get_layout().get_top_level(), index: [0; 2] }
    }

    /// The world X and Z of the north-west and the south-east corner.
    fn get_node_bounds(&self, node: QuadtreeNode) -> [DVec2; 2] {
        let first = node.get_first_cell();
        [first, first + (1 << node.level)].map(|corner| self.to_world(corner.as_dvec2()))
    }

    /// Exact for a cell. A larger node may have samples that are part of no triangle.
    fn may_have_ground(&self, node: QuadtreeNode) -> bool {
        let (first, map) = (node.get_first_cell(), &self.heightmap);
        if first.cmpge(map.size() - 1).any() {
            return false;
        }
        let Some(patch_level) = node.level.checked_sub(PATCH.ilog2()) else {
            return match node.level {
                0 => self.find_ground_in_cell(first).is_some(),
                _ => node.list_children().any(|child| self.may_have_ground(child)),
            };
        };
        let id = TileId::from_sample(patch_level.min(map.get_layout().get_top_level()), first);
        let index_in_tile = (first - id.get_origin()) >> node.level;
        map.get_tile_or_log(id).is_some_and(|tile| !tile.get_node(patch_level - id.level, index_in_tile).is_empty())
    }

    /// The centroid of one of the cell's triangles.
    fn find_ground_in_cell(&self, cell: UVec2) -> Option<DVec3> {
        [1.0 / 3.0, 2.0 / 3.0].into_iter().find_map(|fraction| {
            let position = self.to_world(cell.as_dvec2() + fraction);
            Some(position.extend(self.height(position.x, position.y)?).xzy())
        })
    }
}

/// By flood fill over the eight neighbors of nodes that are all on one level.
fn find_largest_component(mut nodes: BTreeSet<QuadtreeNode>) -> Vec<QuadtreeNode> {
    let mut largest = Vec::new();
    while let Some(seed) = nodes.pop_first() {
        let (mut component, mut visited_count) = (vec![seed], 0);
        while let Some(&node) = component.get(visited_count) {
            let indices =
                iter_grid(UVec2::splat(3)).map(|offset| (UVec2::from(node.index) + offset).wrapping_sub(UVec2::ONE));
            component.extend(indices.filter_map(|index| nodes.take(&QuadtreeNode { index: index.into(), ..node })));
            visited_count += 1;
        }
        if component.len() > largest.len() {
            largest = component;
        }
    }
    largest
}
