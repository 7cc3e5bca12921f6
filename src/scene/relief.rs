//! Reliefs: the 129 x 129 grid, displaced by a height map that a material holds.

use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec2, DVec3, Quat, UVec2, Vec2, Vec3, Vec3Swizzles};

use super::bounds::Bounds;
use super::camera::is_within_world_limit;
use super::landscape::Heightmap;
use super::light::{is_valid_color, srgb};
use super::validation::{ValidationError, require};
use crate::error::{Result, ensure};

/// Along a side of the one grid.
pub(crate) const GRID_CELLS: u32 = 128;
/// The largest side that Vulkan promises for a texture. A relief has only 129 vertices to show it with.
const MAX_MAP_SIDE: u32 = 4096;
/// A relief that looks small is drawn from vertices this far apart.
const STRIDES: [u32; 5] = [2, 4, 8, 16, 32];

/// Heights from 0 to 1, as data: never sRGB-decoded. Clones share the samples, and the texture made from them.
#[derive(Clone, Debug)]
pub struct ReliefMap {
    size: UVec2,
    heights: Arc<[f32]>,
    /// The lowest and highest sample.
    range: Vec2,
    /// Whether the whole border is the lowest, as an island's is.
    is_border_at_minimum: bool,
    vertices: Arc<OnceLock<Heightmap>>,
    /// For every second vertex, every fourth and so on: how far the others lie from that mesh.
    errors: Arc<OnceLock<[f32; STRIDES.len()]>>,
}

impl PartialEq for ReliefMap {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.heights, &other.heights)
    }
}

impl ReliefMap {
    /// Calls `height` with the UV of each texel's centre. A side can be up to 4,096 texels.
    pub fn from_fn(size: UVec2, mut height: impl FnMut(Vec2) -> f32) -> Result<Self> {
        let fits = size.min_element() > 0 && size.max_element() <= MAX_MAP_SIDE;
        ensure!(fits, "a relief's map must be 1 to {MAX_MAP_SIDE} texels a side, not {size}: use a Landscape for more");
        let uv = |index: u32| (UVec2::new(index % size.x, index / size.x).as_vec2() + 0.5) / size.as_vec2();
        let heights: Arc<[f32]> = (0..size.element_product()).map(|index| height(uv(index))).collect();
        ensure!(heights.iter().all(|height| (0.0..=1.0).contains(height)), "a relief's heights must be from 0 to 1");
        let range = heights.iter().fold(Vec2::X, |range, &height| Vec2::new(range.x.min(height), range.y.max(height)));
        let is_low = |row: &[f32]| row.iter().all(|&height| height == range.x);
        let has_low_rim = (1..).zip(heights.chunks(size.x as usize)).all(|(number, row)| {
            if number == 1 || number == size.y { is_low(row) } else { is_low(&[row[0], row[row.len() - 1]]) }
        });
        Ok(Self {
            size,
            heights,
            range,
            is_border_at_minimum: has_low_rim,
            vertices: Arc::default(),
            errors: Arc::default(),
        })
    }

    /// Columns and rows.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// The samples, row by row.
    pub fn heights(&self) -> &[f32] {
        &self.heights
    }

    /// The heights of the grid's 129 x 129 vertices over a unit square: what a collider must be built from.
    pub fn vertices(&self) -> &Heightmap {
        self.vertices.get_or_init(|| {
            let height = |vertex: UVec2| self.sample(vertex.as_vec2() / GRID_CELLS as f32);
            Heightmap::from_fn(UVec2::splat(GRID_CELLS + 1), DVec2::ONE / f64::from(GRID_CELLS), height)
                .expect("the heights were checked")
        })
    }

    /// The height at `uv`, filtered as the vertex shader filters it: bilinear, with clamped edges.
    pub fn sample(&self, uv: Vec2) -> f32 {
        let texel = (uv * self.size.as_vec2() - 0.5).clamp(Vec2::ZERO, (self.size - 1).as_vec2());
        let (low, high, fraction) = (texel.as_uvec2(), texel.ceil().as_uvec2(), texel.fract());
        let get_texel = |x: u32, y: u32| self.heights[(y * self.size.x + x) as usize];
        let row = |y: u32| get_texel(low.x, y) + fraction.x * (get_texel(high.x, y) - get_texel(low.x, y));
        row(low.y) + fraction.y * (row(high.y) - row(low.y))
    }

    /// Geometric error of the mesh of every `stride`th vertex. Both meshes use the same diagonal, so the maximum is at
    /// a vertex.
    fn compute_geometric_error(&self, stride: u32) -> f32 {
        let height = |vertex: UVec2| self.sample(vertex.as_vec2() / GRID_CELLS as f32);
        let error = |vertex: UVec2| {
            let first = vertex.min(UVec2::splat(GRID_CELLS - 1)) / stride * stride;
            let cell_fraction = (vertex - first).as_vec2() / stride as f32;
            let [east, south] = UVec2::AXES.map(|axis| height(first + stride * axis));
            let coarse = match 1.0 - cell_fraction.element_sum() {
                corner_weight @ 0.0.. => corner_weight * height(first) + cell_fraction.dot(Vec2::new(east, south)),
                corner_weight => {
                    -corner_weight * height(first + stride) + (1.0 - cell_fraction).dot(Vec2::new(south, east))
                }
            };
            (coarse - height(vertex)).abs()
        };
        (0..=GRID_CELLS).flat_map(|y| (0..=GRID_CELLS).map(move |x| error(UVec2::new(x, y)))).fold(0.0, f32::max)
    }

    /// LOD selection: the minimum cells per side for which a cell is at most `pixel` wide and the geometric error at
    /// most half of `pixel`. `size` is the grid's extent at a map value of 1; both are in metres.
    pub(crate) fn select_cell_count(&self, size: Vec3, pixel: f32) -> u32 {
        let cell = size.x.max(size.z) / GRID_CELLS as f32;
        let errors = || self.errors.get_or_init(|| STRIDES.map(|stride| self.compute_geometric_error(stride)));
        let meets_tolerance =
            |&level: &usize| STRIDES[level] as f32 * cell <= pixel && errors()[level] * size.y <= 0.5 * pixel;
        GRID_CELLS / (0..STRIDES.len()).rfind(meets_tolerance).map_or(1, |level| STRIDES[level])
    }
}

/// What reliefs share. To change one relief alone, push a clone to the scene's materials and point the relief at it.
#[derive(Clone, Debug, PartialEq)]
pub struct ReliefMaterial {
    /// What displaces the grid.
    pub map: ReliefMap,
    /// Metres of lift where the map is 1. At 0 the relief is flat, and keeps its snow and strata.
    pub height_scale: f32,
    /// The linear colour of level ground.
    pub low_color: Vec3,
    /// The linear colour of slopes.
    pub rock_color: Vec3,
    /// From 0 to 1.
    pub roughness: f32,
}

impl ReliefMaterial {
    /// Green hollows, brown slopes and a height scale of 0.9.
    pub fn new(map: ReliefMap) -> Self {
        Self {
            map,
            height_scale: 0.9,
            low_color: srgb(0.16, 0.25, 0.16),
            rock_color: srgb(0.55, 0.48, 0.36),
            roughness: 0.78,
        }
    }

    /// The lowest and highest displacement, in metres.
    pub(crate) fn get_displacement_range(&self) -> Vec2 {
        self.map.range * self.height_scale
    }

    pub(crate) fn check_values(&self, index: usize) -> Result<(), ValidationError> {
        let Self { height_scale, roughness, .. } = self;
        require!(
            (0.0..=1e6).contains(height_scale),
            "materials.{index}.height_scale",
            "must be from 0 to 1e6, not {height_scale}"
        );
        require!(
            (0.0..=1.0).contains(roughness),
            "materials.{index}.roughness",
            "must be from 0 to 1, not {roughness}"
        );
        require!(
            is_valid_color(self.low_color) && is_valid_color(self.rock_color),
            "materials.{index}",
            "colours must be finite and not negative"
        );
        Ok(())
    }
}

/// One copy of the grid. U runs along its X axis and V along its Z axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relief {
    /// The middle of the flat grid.
    pub position: DVec3,
    /// About that point.
    pub rotation: Quat,
    /// Metres along X and Z.
    pub size: Vec2,
    /// An index into the scene's materials.
    pub material: usize,
    /// Multiplies the material's colour, for this relief alone. Linear.
    pub tint: Vec3,
    /// Culls by the flat grid grown by this many metres. With none, the bounds follow the displaced heights.
    pub cull_margin: Option<f32>,
}

impl Relief {
    /// An upright, untinted relief.
    pub fn new(position: DVec3, size: Vec2, material: usize) -> Self {
        Self { position, rotation: Quat::IDENTITY, size, material, tint: Vec3::ONE, cull_margin: None }
    }

    /// The AABB used for frustum culling.
    pub fn culling_bounds(&self, material: &ReliefMaterial) -> Bounds {
        match self.cull_margin {
            Some(margin) => {
                self.get_local_bounds(Vec2::ZERO).expand_by(margin.into()).apply_transform(self.get_world_from_local())
            }
            None => self.bounds(material),
        }
    }

    /// The AABB of the displaced mesh.
    pub fn bounds(&self, material: &ReliefMaterial) -> Bounds {
        self.get_local_bounds(material.get_displacement_range()).apply_transform(self.get_world_from_local())
    }

    /// Whether no back face is visible from `eye`. A ray from above would have to pass under the border and then hit a
    /// lower part of the surface.
    pub(crate) fn is_underside_hidden(&self, material: &ReliefMaterial, eye: DVec3) -> bool {
        let eye = self.get_world_from_local().inverse().transform_point3(eye).as_vec3();
        eye.y > material.get_displacement_range().y
            && (material.map.is_border_at_minimum || eye.xz().abs().cmple(0.5 * self.size).all())
    }

    /// The grid's own extent, between two heights.
    fn get_local_bounds(&self, heights: Vec2) -> Bounds {
        let half = 0.5 * self.size;
        Bounds {
            min: Vec3::new(-half.x, heights.x, -half.y).as_dvec3(),
            max: Vec3::new(half.x, heights.y, half.y).as_dvec3(),
        }
    }

    pub(crate) fn get_world_from_local(&self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.rotation.as_dquat().normalize(), self.position)
    }

    pub(crate) fn check_values(&self, index: usize, materials: usize) -> Result<(), ValidationError> {
        require!(
            self.material < materials,
            "reliefs.{index}.material",
            "is {}, but the scene has {materials}",
            self.material
        );
        require!(
            is_within_world_limit(self.position) && self.rotation.is_normalized(),
            "reliefs.{index}",
            "needs a finite position and a unit rotation"
        );
        require!(
            self.size.is_finite() && self.size.min_element() > 0.0,
            "reliefs.{index}.size",
            "must be positive, not {}",
            self.size
        );
        require!(
            is_valid_color(self.tint),
            "reliefs.{index}.tint",
            "must be finite and not negative, not {}",
            self.tint
        );
        let margin = self.cull_margin.unwrap_or(0.0);
        require!((0.0..=1e6).contains(&margin), "reliefs.{index}.cull_margin", "must be from 0 to 1e6, not {margin}");
        Ok(())
    }
}
