//! Spheres and boxes that are added to a voxel world or carved out of it.

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::check_field_limit;
use crate::scene::validation::{ValidationError, check_range, require};

/// A sphere (`radius` alone), a box (`size` alone), or a box with rounded edges (both). Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// Where its middle is.
    #[serde(alias = "center")]
    pub centre: DVec3,
    /// The sides of the box, along x, y and z.
    #[serde(default)]
    pub size: Vec3,
    /// How far the shape reaches beyond that box.
    #[serde(default)]
    pub radius: f32,
    /// Whether it is air. Otherwise it is ground.
    #[serde(default)]
    pub carve: bool,
}

impl Shape {
    /// A solid sphere.
    pub const fn sphere(centre: DVec3, radius: f32) -> Self {
        Self { centre, size: Vec3::ZERO, radius, carve: false }
    }

    /// A solid box along the axes.
    pub const fn cuboid(centre: DVec3, size: Vec3) -> Self {
        Self { centre, size, radius: 0.0, carve: false }
    }

    /// The same shape, subtracted from the terrain (CSG difference).
    pub const fn carved(self) -> Self {
        Self { carve: true, ..self }
    }

    /// A subtracted shape is 1 mm larger, so that a cut flush with the ground leaves no zero-thickness surface.
    pub(crate) fn get_outer_radius(&self) -> f32 {
        self.radius + if self.carve { 0.001 } else { 0.0 }
    }

    /// Signed distance to its surface, negative inside.
    pub(super) fn evaluate_sdf(&self, point: DVec3) -> f64 {
        let beyond = (point - self.centre).abs() - 0.5 * self.size.as_dvec3();
        beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0) - f64::from(self.get_outer_radius())
    }

    /// The half extent of its AABB.
    pub(super) fn get_half_extent(&self) -> DVec3 {
        (0.5 * self.size + self.radius).as_dvec3()
    }

    pub(super) fn check_values(&self, key: &str) -> Result<(), ValidationError> {
        check_field_limit(&format!("{key}.centre"), self.centre)?;
        check_range(&format!("{key}.radius"), self.radius, 0.0..=1e5)?;
        self.size.to_array().into_iter().try_for_each(|side| check_range(&format!("{key}.size"), side, 0.0..=1e5))?;
        require!(
            self.get_half_extent().min_element() > 0.0,
            "{key}",
            "it has no volume; give a sphere a radius, or a box a size along x, y and z"
        );
        Ok(())
    }
}
