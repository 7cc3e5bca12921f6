//! Oriented boxes with a uniform material.

use glam::{DAffine3, DVec3, Quat, Vec3};

use super::bounds::Bounds;
use super::camera::is_within_world_limit;
use super::light::is_valid_color;
use super::validation::{ValidationError, require};

/// A box of one colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    /// The center.
    pub position: DVec3,
    /// About that point.
    pub rotation: Quat,
    /// The lengths of its sides, in metres.
    pub size: Vec3,
    /// Linear.
    pub albedo: Vec3,
    /// From 0 to 1.
    pub roughness: f32,
    /// From 0 to 1.
    pub metallic: f32,
}

impl Block {
    /// An unrotated, fully rough dielectric box.
    pub fn new(position: DVec3, size: Vec3, albedo: Vec3) -> Self {
        Self { position, rotation: Quat::IDENTITY, size, albedo, roughness: 1.0, metallic: 0.0 }
    }

    /// Its world-space AABB.
    pub fn bounds(&self) -> Bounds {
        Bounds::from_center_size(DVec3::ZERO, self.size.as_dvec3()).apply_transform(self.get_world_from_local())
    }

    pub(crate) fn get_world_from_local(&self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.rotation.as_dquat().normalize(), self.position)
    }

    pub(crate) fn check_values(&self, index: usize) -> Result<(), ValidationError> {
        require!(
            is_within_world_limit(self.position) && self.rotation.is_normalized(),
            "blocks.{index}",
            "needs a finite position and a unit rotation"
        );
        require!(
            self.size.is_finite() && self.size.min_element() > 0.0,
            "blocks.{index}.size",
            "must be positive, not {}",
            self.size
        );
        let in_range = is_valid_color(self.albedo)
            && [self.roughness, self.metallic].iter().all(|value| (0.0..=1.0).contains(value));
        require!(in_range, "blocks.{index}", "needs a finite colour, and roughness and metallic from 0 to 1");
        Ok(())
    }
}
