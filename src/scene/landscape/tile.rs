//! The unit of storage: 129 x 129 heights, and a quadtree of their min-max bounds and geometric errors.
//!
//! Level `l` of a map keeps every `2^l`-th sample, unfiltered, so a vertex has one height on all the levels that
//! hold it. Every cell splits along the same diagonal, so a coarse triangle is a union of fine ones, and the
//! greatest distance between two levels is found at a sample: the errors measured here are exact, not estimates.

use std::array;
use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, uvec2};

use super::pyramid_tile::PyramidTile;

/// Cells along a tile. Neighbours share their edge samples.
pub const TILE: u32 = 128;
/// Cells along a patch, the unit of drawing.
pub const PATCH: u32 = 8;
/// Depth of a tile's own quadtree: its patches are depth 0, and the whole tile is one patch this many levels up.
pub const TILE_DEPTH: u32 = (TILE / PATCH).ilog2();
/// Minimum ratio of a patch's geometric error to its children's, which leaves a distance range for geomorphing.
pub const ERROR_GROWTH: f32 = 1.25;

/// No ground is this far from its datum, in metres; past it a value is nodata, as infinities are.
const MAX_HEIGHT: f32 = 1e12;
const CELLS: usize = TILE as usize;
const SIDE: usize = CELLS + 1;
const PATCHES: usize = (TILE / PATCH) as usize;
/// Where each depth starts among a tile's nodes.
const FIRST_NODE: [u32; 6] = [0, 256, 320, 336, 340, 341];

/// Height bounds and geometric error of the full-resolution surface under one patch.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// The lowest height; above `max` when there is no ground at all.
    pub min: f32,
    /// The highest height.
    pub max: f32,
    /// Geometric error: the maximum vertical distance from the patch's triangles to the full-resolution surface.
    pub error: f32,
    nodata_flag: u32,
}

impl Node {
    const EMPTY: Self = Self { min: f32::INFINITY, max: f32::NEG_INFINITY, error: 0.0, nodata_flag: 0 };

    /// Whether there is nothing to draw or hit.
    pub fn is_empty(&self) -> bool {
        self.min > self.max
    }

    /// Whether any sample under the patch is a nodata sample.
    pub fn has_nodata(&self) -> bool {
        self.nodata_flag != 0
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            error: self.error.max(other.error),
            nodata_flag: self.nodata_flag | other.nodata_flag,
        }
    }
}

/// One square of one level. Past the map's east and south edges it repeats the last sample.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    /// Rows from north to south. A nodata sample is NaN.
    pub heights: [[f32; SIDE]; SIDE],
    nodes: [Node; FIRST_NODE[5] as usize],
}

impl PyramidTile for Tile {
    type Texel = f32;
    const TEXELS_PER_SIDE: u32 = TILE + 1;

    fn get_texels(&self) -> &[f32] {
        self.heights.as_flattened()
    }

    fn get_texels_mut(&mut self) -> &mut [f32] {
        self.heights.as_flattened_mut()
    }

    fn complete_leaf(&mut self) {
        for height in self.heights.as_flattened_mut() {
            *height = if height.abs() < MAX_HEIGHT { *height } else { f32::NAN };
        }
        self.compute_nodes();
    }

    fn merge_children(&mut self, children: [Option<&Self>; 4]) {
        self.downsample_children(children);
    }

    fn is_empty(&self) -> bool {
        self.get_node(TILE_DEPTH, UVec2::ZERO).is_empty()
    }

    fn get_empty() -> &'static Arc<Self> {
        static EMPTY: LazyLock<Arc<Tile>> = LazyLock::new(|| {
            let nodes = [Node { nodata_flag: 1, ..Node::EMPTY }; _];
            Arc::new(Tile { heights: [[f32::NAN; SIDE]; SIDE], nodes })
        });
        &EMPTY
    }
}

impl Tile {
    /// The patch `depth` levels above the tile's own, counted from the tile's north-west corner.
    #[inline]
    pub fn get_node(&self, depth: u32, coordinates: UVec2) -> Node {
        self.nodes[get_node_index(depth, coordinates)]
    }

    /// The heights of a cell: north-west, north-east, south-west, south-east.
    #[inline]
    pub fn get_cell_corners(&self, cell: UVec2) -> [f32; 4] {
        let (x, z) = (cell.x as usize, cell.y as usize);
        [self.heights[z][x], self.heights[z][x + 1], self.heights[z + 1][x], self.heights[z + 1][x + 1]]
    }

    /// Computes the nodes of a full-resolution tile from its heights.
    fn compute_nodes(&mut self) {
        for z in 0..PATCHES {
            let (mut min, mut max, mut sum) = ([f32::INFINITY; SIDE], [f32::NEG_INFINITY; SIDE], [0.0; SIDE]);
            for row in &self.heights[get_patch_range(z)] {
                for x in 0..SIDE {
                    min[x] = if row[x] < min[x] { row[x] } else { min[x] };
                    max[x] = max_ignoring_nan(max[x], row[x]);
                    sum[x] += row[x];
                }
            }
            for x in 0..PATCHES {
                self.nodes[z * PATCHES + x] = Node {
                    min: min[get_patch_range(x)].iter().fold(f32::INFINITY, |a, &b| if b < a { b } else { a }),
                    max: max[get_patch_range(x)].iter().copied().fold(f32::NEG_INFINITY, max_ignoring_nan),
                    error: 0.0,
                    nodata_flag: sum[get_patch_range(x)].iter().sum::<f32>().is_nan().into(),
                };
            }
        }
        (1..=TILE_DEPTH).for_each(|depth| self.compute_nodes_at_depth(depth));
    }

    /// Makes this the tile one level above `children`, which are in row-major order and absent beyond the map.
    fn downsample_children(&mut self, children: [Option<&Self>; 4]) {
        const HALF: usize = CELLS / 2;
        self.nodes.fill(Node::EMPTY);
        for (quadrant, child) in children.into_iter().enumerate() {
            let corner = uvec2(quadrant as u32 % 2, quadrant as u32 / 2);
            let (x0, z0) = (corner.x as usize * HALF, corner.y as usize * HALF);
            for z in 0..=HALF {
                let row = match child {
                    Some(child) => array::from_fn::<_, { HALF + 1 }, _>(|x| child.heights[2 * z][2 * x]),
                    None if corner.x == 1 && children[1].is_none() => [self.heights[z0 + z][HALF]; HALF + 1],
                    None => array::from_fn(|x| self.heights[HALF][x0 + x]),
                };
                self.heights[z0 + z][x0..=x0 + HALF].copy_from_slice(&row);
            }
            let Some(child) = child else { continue };
            for depth in 0..TILE_DEPTH {
                let nodes_per_side = PATCHES as u32 >> (depth + 1);
                for coordinates in iter_grid(UVec2::splat(nodes_per_side)) {
                    self.nodes[get_node_index(depth, corner * nodes_per_side + coordinates)] =
                        child.get_node(depth + 1, coordinates);
                }
            }
        }
        self.compute_nodes_at_depth(TILE_DEPTH);
    }

    /// Fills the nodes of one depth from those below and from how far its triangles pass from this tile's heights.
    fn compute_nodes_at_depth(&mut self, depth: u32) {
        // With a constant stride the loops are unrolled and vectorized.
        let measure_deviation = [
            Self::measure_deviation::<2>,
            Self::measure_deviation::<4>,
            Self::measure_deviation::<8>,
            Self::measure_deviation::<16>,
        ];
        let nodes_per_side = PATCHES >> depth;
        let mut errors = [0.0; PATCHES * PATCHES / 4];
        for z in 0..PATCHES {
            let deviation = measure_deviation[depth as usize - 1](self, z);
            for x in 0..PATCHES {
                // Above level 0 the heights are themselves off by the patch's error, so the two add.
                let patch_error = self.nodes[z * PATCHES + x].error;
                let error = &mut errors[(z >> depth) * nodes_per_side + (x >> depth)];
                *error = max_ignoring_nan(
                    *error,
                    patch_error + deviation[get_patch_range(x)].iter().copied().fold(0.0, max_ignoring_nan),
                );
            }
        }
        for (coordinates, error) in iter_grid(UVec2::splat(nodes_per_side as u32)).zip(errors) {
            let below = iter_grid(UVec2::splat(2)).map(|child| self.get_node(depth - 1, 2 * coordinates + child));
            let node = below.fold(Node::EMPTY, Node::union);
            self.nodes[get_node_index(depth, coordinates)] =
                Node { error: error.max(ERROR_GROWTH * node.error), ..node };
        }
    }

    /// For each column of a row of patches, the greatest distance to the triangles of cells `STRIDE` wide.
    fn measure_deviation<const STRIDE: usize>(&self, patch_row: usize) -> [f32; SIDE] {
        let rows = get_patch_range(patch_row);
        let step = 1.0 / STRIDE as f32;
        let mut max_deviation = [0.0; SIDE];
        let [mut east, mut north, mut south, mut west_delta, mut east_delta] = [[0.0; SIDE]; 5];
        for top in (rows.start() / STRIDE * STRIDE..*rows.end()).step_by(STRIDE) {
            let (above, below) = (&self.heights[top], &self.heights[top + STRIDE]);
            let mut interpolate_edges = |left: usize, offset: usize| {
                let (x, right) = (left + offset, left + STRIDE);
                east[x] = offset as f32 * step;
                north[x] = above[left] + east[x] * (above[right] - above[left]);
                south[x] = below[left] + east[x] * (below[right] - below[left]);
                west_delta[x] = below[left] - above[left];
                east_delta[x] = below[right] - above[right];
            };
            for cell in 0..CELLS / STRIDE {
                (0..STRIDE).for_each(|offset| interpolate_edges(cell * STRIDE, offset));
            }
            interpolate_edges(CELLS - STRIDE, STRIDE);
            for z in top.max(*rows.start())..=(top + STRIDE).min(*rows.end()) {
                let (row, down) = (&self.heights[z], (z - top) as f32 * step);
                for x in 0..SIDE {
                    let first = north[x] + down * west_delta[x];
                    let second = south[x] - (1.0 - down) * east_delta[x];
                    let coarse = if east[x] + down <= 1.0 { first } else { second };
                    max_deviation[x] = max_ignoring_nan(max_deviation[x], (row[x] - coarse).abs());
                }
            }
        }
        max_deviation
    }
}

/// Every position of a rectangle, in row-major order.
pub fn iter_grid(size: UVec2) -> impl Iterator<Item = UVec2> {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| uvec2(x, y)))
}

/// Like `f32::max`, but ignores a NaN in `b` only, which is one SIMD instruction.
#[inline]
fn max_ignoring_nan(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// The samples of the `index`-th patch along a tile.
#[inline]
fn get_patch_range(index: usize) -> std::ops::RangeInclusive<usize> {
    index * PATCH as usize..=(index + 1) * PATCH as usize
}

#[inline]
fn get_node_index(depth: u32, coordinates: UVec2) -> usize {
    (FIRST_NODE[depth as usize] + (coordinates.y << (TILE_DEPTH - depth)) + coordinates.x) as usize
}
