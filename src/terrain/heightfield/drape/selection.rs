//! CPU selection of the drape tiles that a view needs.

use std::collections::BinaryHeap;

use glam::{DAffine2, DVec2, UVec2, Vec3A};

use crate::frame::View;
use crate::scene::landscape::Landscape;
use crate::scene::landscape::drape::DrapePyramid;
use crate::scene::landscape::pyramid::TileId;
use crate::scene::landscape::tile::{PATCH, TILE, iter_grid};
use crate::shaders::terrain::heightfield::drape::DRAPE_MAX_ANISOTROPY;
use crate::terrain::heightfield::lod_metric::LodView;
use crate::terrain::heightfield::quadtree::{NodeState, Quadtree};
use crate::terrain::heightfield::residency::Residency;

/// The ground that this frame draws, which tells where the drape is visible and how far away.
pub struct VisibleGround<'a> {
    pub landscape: &'a Landscape,
    lod_view: LodView,
    pixel_angle: f32,
    tree: &'a Quadtree,
    tiles: &'a Residency,
}

impl<'a> VisibleGround<'a> {
    pub fn new(landscape: &'a Landscape, view: &View, tree: &'a Quadtree, tiles: &'a Residency) -> Self {
        let (lod_view, pixel_angle) = (LodView::new(landscape, &view.culling), view.culling.pixel_angle as f32);
        Self { landscape, lod_view, pixel_angle, tree, tiles }
    }

    /// Up to `max_count` tiles, each after its parent, in order of the parent's projected texel size.
    pub fn select_tiles(&self, pyramid: &DrapePyramid, max_count: usize) -> Vec<TileId> {
        let sample_from_texel = pyramid.texel_from_sample.inverse() * DAffine2::from_translation(DVec2::splat(-0.5));
        let texel_metres =
            (sample_from_texel.transform_vector2(DVec2::ONE) * self.lod_view.spacing).max_element() as f32;
        // The key is the parent's texel size in pixels. Positive floats have the order of their bits.
        let mut candidates = BinaryHeap::from([(u32::MAX, pyramid.get_level_count() - 1, [0, 0], 0)]);
        let mut selected = Vec::new();
        while let Some((_, level, position, node_index)) = candidates.pop().filter(|_| selected.len() < max_count) {
            let position = UVec2::from(position);
            selected.push(TileId { level, coordinates: position });
            let Some(child_level) = level.checked_sub(1) else { continue };
            let children = iter_grid(UVec2::splat(2)).map(|corner| 2 * position + corner);
            for child in children.filter(|child| child.cmplt(pyramid.get_tile_counts(child_level)).all()) {
                let corners = [child, child + 1].map(|tile| ((tile * TILE) << child_level).min(pyramid.size));
                let area = corners.map(|texel| sample_from_texel.transform_point2(texel.as_dvec2()));
                let area = area.map(|sample| sample.clamp(DVec2::ZERO, self.lod_view.last_sample.as_dvec2()));
                let node_index = self.find_enclosing_node(node_index, area);
                let Some(footprint) = self.measure_min_footprint(node_index, area) else { continue };
                let texel_pixels = texel_metres * (1 << level) as f32 / footprint;
                if texel_pixels > 1.0 {
                    candidates.push((texel_pixels.to_bits(), child_level, child.to_array(), node_index));
                }
            }
        }
        selected
    }

    /// The smallest node at or below `index` that contains `area`, which is two corner samples.
    fn find_enclosing_node(&self, mut index: usize, area: [DVec2; 2]) -> usize {
        while let NodeState::Split(first_child) = self.tree.nodes[index].state {
            let tree_node = &self.tree.nodes[index];
            let center = (tree_node.origin + (PATCH << (tree_node.level - 1))).as_dvec2();
            let [first, last] = [area[0].cmpge(center), area[1].cmpgt(center)].map(|sides| sides.bitmask());
            if first != last {
                break;
            }
            index = (first_child + first) as usize;
        }
        index
    }

    /// A lower bound on the metres that filtering averages over in `area`. `None` if none of it is drawn.
    fn measure_min_footprint(&self, node_index: usize, area: [DVec2; 2]) -> Option<f32> {
        let [min, max] = self.lod_view.compute_aabb(area, self.find_height_range(node_index, area)?);
        if !self.lod_view.intersects_frustum(min, max) {
            return None;
        }
        // At a grazing angle a pixel is longer than anisotropic filtering can cover, so a coarser level is sampled.
        // The box's height over its width stands for the slope of the ground in it.
        let (extent, distance) = (max - min, Vec3A::ZERO.clamp(min, max).length());
        let max_sine = min.y.abs().max(max.y.abs()) / distance + 2.0 * extent.y / extent.x.min(extent.z);
        let elongation = (DRAPE_MAX_ANISOTROPY * max_sine).recip().max(1.0);
        // Toward the edge of the image a pixel covers a smaller angle than at its center.
        let depth = self.lod_view.compute_depth_and_scale(min, max).0;
        Some(depth * self.pixel_angle * elongation * (depth / distance).min(1.0))
    }

    /// The stored height range of the visible nodes that overlap `area`, no finer than the area itself.
    fn find_height_range(&self, node_index: usize, area @ [first, last]: [DVec2; 2]) -> Option<[f32; 2]> {
        let tree_node = &self.tree.nodes[node_index];
        let (origin, side) = (tree_node.origin.as_dvec2(), f64::from(PATCH << tree_node.level));
        match tree_node.state {
            _ if origin.cmpgt(last).any() || (origin + side).cmplt(first).any() => None,
            NodeState::Culled => None,
            NodeState::Split(first_child) if side > (last - first).max_element() => (first_child..first_child + 4)
                .filter_map(|child| self.find_height_range(child as usize, area))
                .reduce(|[min, max], [other_min, other_max]| [min.min(other_min), max.max(other_max)]),
            _ => Some(tree_node.get_node(self.tiles)).map(|node| [node.min, node.max]),
        }
    }
}
