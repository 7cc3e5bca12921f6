//! Chunked LOD selection: chooses patches whose screen-space error is at most `pixel_error`.
//!
//! A node splits when its projected geometric error exceeds that threshold. Geomorphing starts its children in the
//! parent's shape and blends toward their own only as fast as the bound requires, so it costs no triangles. A patch's
//! geometry does not depend on its neighbors: `seams.rs` repairs the T-junctions.

use glam::{UVec2, Vec2, Vec3A, Vec4, uvec2};

use super::horizon::Horizon;
use super::lod_metric::LodView;
use super::residency::{Residency, Resident};
use crate::error::Result;
use crate::frame::Viewpoint;
use crate::scene::bounds::Bounds;
use crate::scene::landscape::Landscape;
use crate::scene::landscape::pyramid::TileId;
use crate::scene::landscape::tile::{ERROR_GROWTH, Node, PATCH, TILE_DEPTH};
use crate::shaders::GroundPatch;

/// A patch uses the slopes of the coarsest level whose projected sample spacing is at most this many pixels.
pub const SLOPE_PIXELS: f32 = 1.5;
/// A streamed tile is prefetched when its parent's screen-space error reaches this fraction of the threshold.
const PREFETCH_ERROR_RATIO: f32 = 0.7;

/// A square of the map on one level.
#[derive(Clone, Copy)]
pub struct QuadtreeNode {
    /// The full-resolution sample at its north-west corner.
    pub origin: UVec2,
    pub level: u32,
    /// Atlas slot of the tile that holds its heights.
    pub slot: u32,
    /// Geomorphing factor: 0 is the parent's shape, 1 its own.
    pub morph: f32,
    /// Metres along the view axis to its nearest visible point.
    pub depth: f32,
    /// Metres to its farthest corner.
    pub max_distance: f32,
    pub state: NodeState,
    /// Index into `Quadtree::patches`, once assigned.
    pub patch: Option<u32>,
}

impl QuadtreeNode {
    /// Its height range and its error.
    #[inline]
    pub fn get_node(&self, tiles: &Residency) -> Node {
        let Resident { id, tile, .. } = &tiles.slots[self.slot as usize];
        tile.get_node(self.level - id.level, ((self.origin - id.get_origin()) >> self.level) / PATCH)
    }

    /// Where its north-west corner lies in the atlas, in the tile of `level` that `slot` holds.
    fn compute_atlas_texel(&self, slot: u32, level: u32) -> Vec2 {
        let offset = self.origin - TileId::from_sample(level, self.origin).get_origin();
        (Residency::get_slot_origin(slot) + 1).as_vec2() + offset.as_vec2() / (1 << level) as f32
    }
}

/// A tile that supplies a node's slopes.
#[derive(Clone, Copy)]
struct SlopeTile {
    level: u32,
    texel: Vec2,
    fade: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NodeState {
    Culled,
    Drawn,
    /// The index of the first of four children, in row-major order.
    Split(u32),
}

#[derive(Default)]
pub struct Quadtree {
    /// The root first.
    pub nodes: Vec<QuadtreeNode>,
    /// Drawn patches first, front to back. The rest only supply heights to stitches.
    pub patches: Vec<GroundPatch>,
    /// The `depth` and `max_distance` of each patch.
    pub depths: Vec<[f32; 2]>,
    /// The camera-relative AABB of each drawn patch.
    aabbs: Vec<[Vec3A; 2]>,
    /// Whether no ray from the eye can reach the underside of the ground.
    pub is_underside_hidden: bool,
    slope_level_depth: f32,
}

impl Quadtree {
    pub fn select_lod(&mut self, landscape: &Landscape, view: &Viewpoint, tiles: &mut Residency) -> Result<()> {
        let map = &landscape.heightmap;
        self.nodes.clear();
        self.patches.clear();
        self.depths.clear();
        self.aabbs.clear();
        self.slope_level_depth = compute_slope_level_depth(landscape, view);
        self.is_underside_hidden = !map.get_root_node().has_nodata()
            && landscape.height(view.eye.x, view.eye.z).is_some_and(|ground| ground < view.eye.y);

        let top = map.get_layout().get_top_level();
        let slot =
            tiles.request_tile(TileId { level: top, coordinates: UVec2::ZERO })?.expect("the root is read at once");
        let level = top + TILE_DEPTH;
        self.nodes.push(QuadtreeNode {
            origin: UVec2::ZERO,
            level,
            slot,
            morph: 1.0,
            depth: 0.0,
            max_distance: 0.0,
            state: NodeState::Culled,
            patch: None,
        });
        let horizon = self.is_underside_hidden.then(|| Horizon::new(view));
        LodTraversal { lod_view: LodView::new(landscape, view), horizon, tree: self, tiles, top }.visit_node(0)
    }

    /// How many patches are drawn.
    pub fn get_drawn_count(&self) -> u32 {
        self.aabbs.len() as u32
    }

    /// The world-space AABBs of the drawn patches.
    pub fn iter_bounds(&self, view: &Viewpoint) -> impl Iterator<Item = Bounds> {
        self.aabbs.iter().map(|[min, max]| Bounds { min: view.eye + min.as_dvec3(), max: view.eye + max.as_dvec3() })
    }

    /// Returns the patch index of node `index`, creating the patch if needed.
    pub fn get_or_insert_patch(&mut self, index: usize, tiles: &mut Residency) -> Result<u32> {
        let tree_node = self.nodes[index];
        if let Some(patch) = tree_node.patch {
            return Ok(patch);
        }
        let [fine, parent] = self.request_slope_tiles(&tree_node, tiles)?;
        self.nodes[index].patch = Some(self.patches.len() as u32);
        self.depths.push([tree_node.depth, tree_node.max_distance]);
        self.patches.push(GroundPatch {
            slope_texels: Vec4::from((fine.texel, parent.texel)),
            first_sample: tree_node.origin.as_ivec2(),
            first_texel: tree_node.compute_atlas_texel(tree_node.slot, tree_node.level).as_ivec2(),
            level: tree_node.level as i32,
            slope_level: fine.level as i32,
            morph: tree_node.morph,
            slope_fade: fine.fade,
        });
        Ok(self.patches.len() as u32 - 1)
    }

    /// The finest resident tile that the node's distance requires, and its parent. The root is its own parent.
    fn request_slope_tiles(&self, tree_node: &QuadtreeNode, tiles: &mut Residency) -> Result<[SlopeTile; 2]> {
        let top = tiles.map.get_layout().get_top_level();
        let by_distance = ((tree_node.depth / self.slope_level_depth) as u32).max(1).ilog2();
        let target_level = by_distance.max(tree_node.level.saturating_sub(TILE_DEPTH)).min(top);
        // Iterate from coarse to fine, so that a tile is never requested before its parent.
        let mut found: Option<[SlopeTile; 2]> = None;
        for level in (target_level..=(target_level.max(tree_node.level) + 1).min(top)).rev() {
            let Some(slot) = tiles.request_tile(TileId::from_sample(level, tree_node.origin))? else { break };
            let tile = SlopeTile {
                level,
                texel: tree_node.compute_atlas_texel(slot, level),
                fade: tiles.slots[slot as usize].fade,
            };
            found = Some([tile, found.map_or(tile, |[coarser, _]| coarser)]);
            if tile.fade < 1.0 {
                break;
            }
        }
        Ok(found.expect("a quad's tile and its ancestors were requested on the way"))
    }
}

/// The depth at which full-resolution samples project to [`SLOPE_PIXELS`] apart.
pub fn compute_slope_level_depth(landscape: &Landscape, view: &Viewpoint) -> f32 {
    (landscape.heightmap.spacing().max_element() / view.pixel_angle) as f32 / SLOPE_PIXELS
}

/// A front-to-back, depth-first traversal of the quadtree.
struct LodTraversal<'a> {
    lod_view: LodView,
    horizon: Option<Horizon>,
    tree: &'a mut Quadtree,
    tiles: &'a mut Residency,
    top: u32,
}

impl LodTraversal<'_> {
    fn visit_node(&mut self, index: usize) -> Result<()> {
        let QuadtreeNode { origin, level, slot, morph, .. } = self.tree.nodes[index];
        if origin.cmpge(self.lod_view.last_sample).any() {
            return Ok(());
        }
        let node = self.tree.nodes[index].get_node(self.tiles);
        let [min, max] = self.lod_view.compute_node_aabb(origin, PATCH << level, node);
        if node.is_empty() || !self.lod_view.intersects_frustum(min, max) {
            return Ok(());
        }
        let span = self.horizon.as_ref().and_then(|horizon| horizon.project_aabb(min, max));
        if self.horizon.as_ref().zip(span.as_ref()).is_some_and(|(horizon, span)| horizon.is_occluded(span, max.y)) {
            return Ok(());
        }

        let (depth, perspective_scale) = self.lod_view.compute_depth_and_scale(min, max);
        let max_distance = min.abs().max(max.abs()).length();
        (self.tree.nodes[index].depth, self.tree.nodes[index].max_distance) = (depth, max_distance);
        let children = if level > self.top {
            Some((slot, 1.0))
        } else if level > 0 && morph == 1.0 {
            self.request_children(
                origin,
                level,
                self.compute_screen_space_error_ratio(level, node, depth, perspective_scale),
            )?
        } else {
            None
        };
        let Some((slot, morph)) = children else {
            self.tree.nodes[index].state = NodeState::Drawn;
            self.tree.get_or_insert_patch(index, self.tiles)?;
            self.tree.aabbs.push([min, max]);
            if let Some((horizon, span)) = self.horizon.as_mut().zip(span) {
                horizon.add_occluder(&span, min.y);
            }
            return Ok(());
        };

        let (first, half) = (self.tree.nodes.len(), PATCH << (level - 1));
        self.tree.nodes[index].state = NodeState::Split(first as u32);
        let child = QuadtreeNode {
            origin,
            level: level - 1,
            slot,
            morph,
            depth,
            max_distance,
            state: NodeState::Culled,
            patch: None,
        };
        let corners = [uvec2(0, 0), uvec2(half, 0), uvec2(0, half), uvec2(half, half)];
        self.tree.nodes.extend(corners.map(|corner| QuadtreeNode { origin: origin + corner, ..child }));
        let nearest = self.lod_view.eye_sample.cmpge((origin + half).as_dvec2()).bitmask() as usize;
        (0..4).try_for_each(|order| self.visit_node(first + (nearest ^ order)))
    }

    /// Screen-space error of `node` divided by `pixel_error`; above 1 the node must split. It falls by a factor of at
    /// least [`ERROR_GROWTH`] from a node to its children.
    fn compute_screen_space_error_ratio(&self, level: u32, node: Node, depth: f32, perspective_scale: f32) -> f32 {
        let lod_view = &self.lod_view;
        if lod_view.max_error_per_metre == 0.0 {
            return f32::INFINITY;
        }
        // A coarse cell with a nodata corner is dropped, which moves the hole's boundary by up to the cell width.
        let nodata_error =
            if node.has_nodata() { lod_view.spacing.max_element() as f32 * (1 << level) as f32 } else { 0.0 };
        let geometric_term =
            (node.error * lod_view.scale as f32).max(nodata_error) * perspective_scale / lod_view.max_error_per_metre;
        // A patch samples one slope tile, so it must not be wider than the tile that its distance requires.
        let slopes =
            if level > TILE_DEPTH { self.tree.slope_level_depth * (1 << (level - TILE_DEPTH)) as f32 } else { 0.0 };
        geometric_term.max(slopes) / depth
    }

    /// The slot and morph factor of a node's children, if it must split and their tile is resident.
    fn request_children(&mut self, origin: UVec2, level: u32, error_ratio: f32) -> Result<Option<(u32, f32)>> {
        if error_ratio <= if self.tiles.map.is_in_memory() { 1.0 } else { PREFETCH_ERROR_RATIO } {
            return Ok(None);
        }
        let slot = self.tiles.request_tile(TileId::from_sample(level - 1, origin))?.filter(|_| error_ratio > 1.0);
        // The blend's error is at most the blend of the two errors. This morph factor makes that equal the threshold.
        let morph = (1.0 - 1.0 / error_ratio) / (1.0 - 1.0 / ERROR_GROWTH);
        Ok(slot.map(|slot| (slot, morph.min(self.tiles.slots[slot as usize].fade))))
    }
}
