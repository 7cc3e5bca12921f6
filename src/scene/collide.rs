//! Rays against meshes and whole scenes. Collision is separate from drawing: it needs no GPU and ignores culling.

use glam::{DAffine3, DVec3, Vec3};

use super::Scene;
use super::block::Block;
use super::landscape::{Hit, Landscape};
use super::relief::{Relief, ReliefMaterial};

/// Metres.
const FLAT_COLLIDER_THICKNESS: f32 = 0.04;

/// Casts a ray in a mesh's local space, which may be scaled non-uniformly. `cast` takes the local origin and unit
/// direction.
fn cast_ray_in_local_space(
    world_from_local: DAffine3,
    (origin, direction, max_distance): (DVec3, DVec3, f64),
    cast: impl FnOnce(DVec3, DVec3) -> Option<Hit>,
) -> Option<Hit> {
    let inverse = world_from_local.matrix3.inverse();
    let hit = cast(inverse * (origin - world_from_local.translation), (inverse * direction).try_normalize()?)?;
    let position = world_from_local.transform_point3(hit.position);
    let distance = position.distance(origin);
    (distance <= max_distance).then(|| Hit {
        distance,
        position,
        normal: (inverse.transpose() * hit.normal).normalize(),
    })
}

impl Block {
    /// The ray's entry point within `max_distance` metres (slab method). A ray that starts inside has no hit.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        cast_ray_in_local_space(self.get_world_from_local(), (origin, direction, max_distance), |origin, direction| {
            let near_side = -0.5 * self.size.as_dvec3() * direction.signum();
            let (t_enter, t_exit) = ((near_side - origin) / direction, (-near_side - origin) / direction);
            let (distance, axis) = (t_enter.max_element(), t_enter.max_position());
            let normal = -DVec3::AXES[axis] * direction.signum();
            (0.0..=t_exit.min_element()).contains(&distance).then(|| Hit {
                distance,
                position: origin + distance * direction,
                normal,
            })
        })
    }
}

impl Relief {
    /// A thin box whose top is the undisplaced grid. Displacement happens in the vertex shader, so this is all that
    /// a physics engine would know of the mesh: things fall through its peaks.
    pub fn flat_collider(&self) -> Block {
        let center =
            self.get_world_from_local().transform_point3(DVec3::NEG_Y * f64::from(0.5 * FLAT_COLLIDER_THICKNESS));
        Block {
            rotation: self.rotation,
            ..Block::new(center, Vec3::new(self.size.x, FLAT_COLLIDER_THICKNESS, self.size.y), Vec3::ONE)
        }
    }

    /// Where a ray meets the triangles that are drawn, from either side, within `max_distance` metres.
    pub fn cast_ray(
        &self,
        material: &ReliefMaterial,
        origin: DVec3,
        direction: DVec3,
        max_distance: f64,
    ) -> Option<Hit> {
        let surface =
            Landscape { height_scale: material.height_scale.into(), ..Landscape::new(material.map.vertices().clone()) };
        let scale = DAffine3::from_scale(Vec3::new(self.size.x, 1.0, self.size.y).as_dvec3());
        let cast = |origin, direction| surface.cast_ray(origin, direction, f64::INFINITY);
        cast_ray_in_local_space(self.get_world_from_local() * scale, (origin, direction, max_distance), cast)
    }
}

impl Scene {
    /// The nearest ray intersection within `max_distance` metres. `direction` may have any nonzero length.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        let blocks = self.blocks.iter().map(|block| block.cast_ray(origin, direction, max_distance));
        let reliefs = (self.reliefs.iter())
            .map(|relief| relief.cast_ray(self.materials.get(relief.material)?, origin, direction, max_distance));
        let landscape = self.landscape.iter().map(|landscape| landscape.cast_ray(origin, direction, max_distance));
        let voxels = self
            .voxels
            .iter()
            .map(|world| world.cast_ray(origin, direction, max_distance.min(world.view_distance.into())));
        blocks.chain(reliefs).chain(landscape).chain(voxels).flatten().min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}
