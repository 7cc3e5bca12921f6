//! Voxel LOD selection: the chunks to draw are the leaves of an octree that is split by distance to the eye.

use std::collections::HashMap;
use std::f64::consts::SQRT_2;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use glam::{DVec3, IVec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::frame::Viewpoint;
use crate::scene::bounds::{Bounds, Frustum};
use crate::scene::voxel::field::Column;
use crate::scene::voxel::{Chunk, VoxelWorld};

/// The eye is rounded to this many metres, so that most frames need no new leaves.
const EYE_STEP: f64 = 8.0;
/// The maximum error of that rounding, in metres.
const MAX_EYE_ERROR: f64 = 7.0;
/// With a LOD factor of at least √2, chunks that share an edge differ by one level at most: a point of one is never
/// more than √2 of its sides from the other.
const MIN_LOD_FACTOR: f64 = 1.42;
/// The tangent of half the diagonal field of view (62 degrees) below which a view counts as zoomed in. Wider views
/// refine equally in all directions, so that the camera can turn with no streaming.
const MIN_WIDE_TANGENT: f64 = 0.6;
/// More leaves than this could not be drawn in any useful time, nor by every device in one call.
const MAX_LEAVES: usize = u16::MAX as usize;

/// A chunk and the levels around it: all that its mesh depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub chunk: Chunk,
    /// One bit for each neighbor, at `(x + 1) + 3 (y + 1) + 9 (z + 1)`.
    pub finer: u32,
    pub coarser: u32,
}

impl Leaf {
    /// A leaf whose neighbors are all on its own level.
    pub fn with_uniform_lod(chunk: Chunk) -> Self {
        Self { chunk, finer: 0, coarser: 0 }
    }
}

/// The split criterion. The leaves are a pure function of this and the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LodParameters {
    pub eye: DVec3,
    view_distance: f64,
    /// A chunk is split while it is fewer than this many of its own sides from the eye.
    lod_factor: f64,
    /// Replaces `lod_factor` for chunks away from `focus`: its value with the zoom taken out.
    peripheral_lod_factor: f64,
    /// Contains the frustum of a zoomed-in view.
    focus: Option<Frustum>,
    min_level: u32,
    max_level: u32,
}

impl LodParameters {
    pub fn new(world: &VoxelWorld, viewpoint: &Viewpoint) -> Self {
        let (cells, view_distance) = (f64::from(Chunk::CELLS), f64::from(world.view_distance));
        let lod_factor = 1.0 / (cells * f64::from(world.cell_pixels) * viewpoint.pixel_angle);
        let eye = (viewpoint.eye / EYE_STEP).round() * EYE_STEP;
        let tangent = (viewpoint.right + viewpoint.down).length();
        let [lod_factor, peripheral_lod_factor] = [lod_factor, lod_factor * (tangent / MIN_WIDE_TANGENT).min(1.0)]
            .map(|lod_factor| lod_factor.min(view_distance / (2.0 * cells)).max(MIN_LOD_FACTOR));
        Self {
            eye,
            lod_factor,
            peripheral_lod_factor,
            focus: (peripheral_lod_factor < lod_factor).then(|| build_focus_frustum(eye, viewpoint.forward, tangent)),
            view_distance,
            min_level: 0,
            max_level: (view_distance / cells).log2().ceil() as u32 + 1,
        }
    }

    /// Each of `steps` roughly halves the leaf count or, at the minimum LOD factor, drops the finest level.
    pub fn apply_lod_bias(self, steps: u32) -> Self {
        let reduce = |lod_factor: f64| (lod_factor / SQRT_2).max(MIN_LOD_FACTOR);
        (0..steps).fold(self, |lod, _| match lod.lod_factor > MIN_LOD_FACTOR {
            true => Self {
                lod_factor: reduce(lod.lod_factor),
                peripheral_lod_factor: reduce(lod.peripheral_lod_factor),
                ..lod
            },
            false => Self { min_level: (lod.min_level + 1).min(lod.max_level), ..lod },
        })
    }

    /// Whether the two differ in the eye and the view direction at most.
    pub fn equals_ignoring_eye(&self, other: &Self) -> bool {
        Self { eye: other.eye, focus: other.focus, ..*self } == *other
    }

    pub fn is_coarsest(&self) -> bool {
        self.min_level == self.max_level
    }

    fn compute_distance(&self, chunk: Chunk) -> f64 {
        let low = chunk.origin();
        self.eye.distance(self.eye.clamp(low, low + chunk.side())) - MAX_EYE_ERROR
    }

    fn should_split(&self, chunk: Chunk) -> bool {
        let is_within = |lod_factor: f64| self.compute_distance(chunk) < lod_factor * chunk.side();
        let is_near = || is_within(self.peripheral_lod_factor) || is_within(self.lod_factor) && self.is_in_focus(chunk);
        chunk.level > self.max_level || chunk.level > self.min_level && is_near()
    }

    /// The margin of one chunk side keeps neighbors within one level of each other: if a chunk passes, so does the
    /// parent of each of its neighbors, whose margin is twice as wide.
    fn is_in_focus(&self, chunk: Chunk) -> bool {
        let bounds = Bounds { min: chunk.origin(), max: chunk.origin() + chunk.side() };
        self.focus.is_some_and(|focus| focus.intersects_aabb(&bounds.expand_by(chunk.side() + 0.5 * EYE_STEP)))
    }

    /// Corner neighbors are omitted, since no quad touches them.
    fn make_leaf(&self, chunk: Chunk) -> Leaf {
        let mut leaf = Leaf::with_uniform_lod(chunk);
        for bit in 0..27 {
            let step = IVec3::new(bit % 3, bit / 3 % 3, bit / 9) - 1;
            if matches!(step.length_squared(), 1 | 2) {
                let neighbor = Chunk { index: chunk.index + step, ..chunk };
                let parent = Chunk { level: chunk.level + 1, index: neighbor.index >> 1 };
                leaf.finer |= u32::from(self.should_split(neighbor)) << bit;
                leaf.coarser |= u32::from(!self.should_split(parent)) << bit;
            }
        }
        leaf
    }
}

/// A square pyramid that contains the cone around `forward` whose half angle has `tangent`. Its axis is quantized, as the
/// eye is, so that most frames of a turning camera need no new leaves.
fn build_focus_frustum(eye: DVec3, forward: DVec3, tangent: f64) -> Frustum {
    // In radians. Rounding three components turns the axis by less than one step.
    let step = 0.5 * tangent;
    let axis = ((forward / step).round() * step).normalize();
    let ((x, y), tangent) = (axis.any_orthonormal_pair(), (tangent.atan() + step).tan());
    Frustum::new([x, -x, y, -y, DVec3::ZERO].map(|side| (axis * tangent - side, eye)))
}

/// Selects leaves, and caches the occupancy tests of the previous traversal.
#[derive(Default)]
pub struct Octree {
    /// Whether a chunk may hold a surface.
    occupancy_cache: Vec<(Chunk, bool)>,
}

struct Traversal<'a> {
    world: &'a VoxelWorld,
    lod: &'a LodParameters,
    cached_occupancy: HashMap<Chunk, bool>,
    /// The leaf count so far. The traversal stops once it exceeds `MAX_LEAVES`.
    count: AtomicUsize,
}

/// The occupancy tests and leaves of a subtree.
#[derive(Default)]
struct TraversalResult {
    occupancy_cache: Vec<(Chunk, bool)>,
    /// Pairs of distance and leaf.
    leaves: Vec<(f64, Leaf)>,
}

impl TraversalResult {
    fn merge_results(mut self, other: Self) -> Self {
        self.occupancy_cache.extend(other.occupancy_cache);
        self.leaves.extend(other.leaves);
        self
    }
}

impl Octree {
    /// The leaves in view distance that may hold a surface, nearest first; `None` if there are too many.
    pub fn select_leaves(&mut self, world: &VoxelWorld, lod: &LodParameters) -> Option<Vec<Leaf>> {
        let extent = DVec3::splat(lod.view_distance + MAX_EYE_ERROR);
        let roots =
            Chunk::iter_overlapping_chunks(lod.max_level, lod.eye - extent, lod.eye + extent).map(|root| vec![root]);
        let traversal = Traversal {
            world,
            lod,
            cached_occupancy: self.occupancy_cache.drain(..).collect(),
            count: AtomicUsize::new(0),
        };
        let TraversalResult { occupancy_cache, leaves } = traversal.traverse_stacks(roots.collect());
        self.occupancy_cache = occupancy_cache;
        // The key packs the distance in whole metres above the index: integers sort fastest.
        let mut order: Vec<_> =
            (0..).zip(&leaves).map(|(index, leaf)| ((leaf.0 + MAX_EYE_ERROR) as u64) << 32 | index).collect();
        order.sort_unstable();
        (leaves.len() <= MAX_LEAVES).then(|| order.into_iter().map(|key| leaves[key as u32 as usize].1).collect())
    }
}

impl Traversal<'_> {
    /// Traverses `stacks` of vertically aligned chunks, which share their 2D noise bounds.
    fn traverse_stacks(&self, stacks: Vec<Vec<Chunk>>) -> TraversalResult {
        let Self { world, lod, cached_occupancy, count } = self;
        let traverse_stack = |stack: Vec<Chunk>| {
            let (mut result, mut columns, mut child_stacks) = (TraversalResult::default(), None, vec![Vec::new(); 4]);
            for chunk in stack {
                let distance = lod.compute_distance(chunk);
                if distance > lod.view_distance || count.load(Relaxed) > MAX_LEAVES {
                    continue;
                }
                let is_occupied = cached_occupancy
                    .get(&chunk)
                    .copied()
                    .unwrap_or_else(|| may_contain_surface(world, chunk, &mut columns));
                result.occupancy_cache.push((chunk, is_occupied));
                if is_occupied && lod.should_split(chunk) {
                    for i in 0..8 {
                        let index = 2 * chunk.index + (IVec3::new(i, i >> 2, i >> 1) & 1);
                        child_stacks[i as usize % 4].push(Chunk { level: chunk.level - 1, index });
                    }
                } else if is_occupied {
                    result.leaves.push((distance, lod.make_leaf(chunk)));
                }
            }
            count.fetch_add(result.leaves.len(), Relaxed);
            if child_stacks[0].is_empty() { result } else { result.merge_results(self.traverse_stacks(child_stacks)) }
        };
        stacks.into_par_iter().map(traverse_stack).reduce(TraversalResult::default, TraversalResult::merge_results)
    }
}

/// Bounds the SDF over each quarter of the chunk's footprint. Computes `columns` if it is `None`.
fn may_contain_surface(world: &VoxelWorld, chunk: Chunk, columns: &mut Option<[Column; 4]>) -> bool {
    let (low, side) = (chunk.origin(), chunk.side());
    let [world_min, world_max] = world.get_world_bounds();
    if low.cmpge(world_max).any() || (low + side).cmple(world_min).any() {
        return false;
    }
    let half = side * DVec3::new(0.25, 0.5, 0.25);
    let centers = [(1.0, 1.0), (3.0, 1.0), (1.0, 3.0), (3.0, 3.0)].map(|(x, z)| low + half * DVec3::new(x, 1.0, z));
    let quarters =
        columns.get_or_insert_with(|| centers.map(|center| world.bound_column(center.xz(), half.xz().length())));
    quarters.iter().zip(centers).any(|(column, center)| world.bound_sdf(column, center, half).may_be_zero())
}
