//! A heightfield in world space, and its CPU queries.

mod cache;
mod collider;
pub mod drape;
mod heightmap;
mod mountains;
pub mod pyramid;
mod pyramid_tile;
mod query;
mod row_reader;
pub mod tile;
mod tile_file;
mod tile_store;

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles, dvec3};

pub use self::{cache::Cache, collider::Collider, heightmap::Heightmap, query::Hit};
use super::validation::{ValidationError, require};
use crate::error::Result;

/// A heightmap in the world. Its middle stands at `origin`, its first row to the north (-Z).
///
/// ```
/// use cuesta::glam::{DVec2, DVec3, UVec2};
///
/// let ramp = cuesta::Heightmap::from_fn(UVec2::splat(101), DVec2::splat(2.0), |at| at.x as f32)?;
/// let mut landscape = cuesta::Landscape::new(ramp);
/// landscape.height_scale = 3.0;
/// assert_eq!(landscape.height(0.0, 0.0), Some(150.0));
/// let hit = landscape.cast_ray(DVec3::new(0.0, 200.0, 0.0), DVec3::NEG_Y, f64::INFINITY);
/// assert_eq!(hit.map(|hit| hit.distance), Some(50.0));
/// # Ok::<(), cuesta::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Landscape {
    /// The heights.
    pub heightmap: Heightmap,
    /// Where the middle of the map would stand if its height were zero.
    pub origin: DVec3,
    /// Multiplies every height. It may change in every frame.
    pub height_scale: f64,
    /// The maximum screen-space error of LOD selection, in pixels. 0 draws every sample.
    pub pixel_error: f32,
}

impl Landscape {
    /// The map at the world's origin, unexaggerated, drawn to within 2 pixels.
    pub fn new(heightmap: Heightmap) -> Self {
        Self { heightmap, origin: DVec3::ZERO, height_scale: 1.0, pixel_error: 2.0 }
    }

    /// Checks that the landscape can be drawn.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        let Self { origin, height_scale, pixel_error, .. } = *self;
        require!(origin.abs().cmple(DVec3::splat(1e9)).all(), "origin", "must be within 1e9 m of zero, not {origin}");
        require!((0.0..=1e6).contains(&height_scale), "height_scale", "must be from 0 to 1000000, not {height_scale}");
        require!((0.0..=1000.0).contains(&pixel_error), "pixel_error", "must be from 0 to 1000, not {pixel_error}");
        Ok(())
    }

    /// The world position of the sample at a column and row, or `None` at a nodata sample or outside the map.
    pub fn position(&self, sample: UVec2) -> Option<DVec3> {
        let (height, world_xz) = (self.heightmap.sample(sample)?, self.to_world(sample.as_dvec2()));
        Some(dvec3(world_xz.x, self.origin.y + f64::from(height) * self.height_scale, world_xz.y))
    }

    /// The minimum and maximum corner of the heightfield's AABB.
    pub fn bounds(&self) -> [DVec3; 2] {
        let half_extent = self.heightmap.extent() / 2.0;
        let [low, high] = self.heightmap.range().unwrap_or_default().map(|y| f64::from(y) * self.height_scale);
        [
            self.origin + dvec3(-half_extent.x, low, -half_extent.y),
            self.origin + dvec3(half_extent.x, high, half_extent.y),
        ]
    }

    /// The column and row, with fractions, at a world X and Z.
    #[inline]
    pub fn to_samples(&self, world: DVec2) -> DVec2 {
        (world - self.origin.xz()) / self.heightmap.spacing() + (self.heightmap.size() - 1).as_dvec2() / 2.0
    }

    /// The world X and Z of a column and row.
    pub fn to_world(&self, samples: DVec2) -> DVec2 {
        self.origin.xz() + samples * self.heightmap.spacing() - self.heightmap.extent() / 2.0
    }

    /// Metres in the world per unit of the heights in tiles.
    #[inline]
    pub(crate) fn get_vertical_scale(&self) -> f64 {
        f64::from(self.heightmap.get_metres_per_unit()) * self.height_scale
    }
}
