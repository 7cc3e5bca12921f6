//! Reliefs and blocks: a scene's individual mesh objects.

mod blocks;
mod reliefs;

use glam::{DVec3, Quat, UVec2};

use self::blocks::Blocks;
use self::reliefs::Reliefs;
use super::grid::Grid;
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{Commands, Pass, Sampled};
use crate::passes::shadows::Cascade;
use crate::scene::Scene;
use crate::scene::block::Block;
use crate::scene::bounds::{Bounds, Frustum};
use crate::scene::camera::WORLD_LIMIT;
use crate::shaders::{RigidTransform, lighting};

/// See `cube.glsl`.
const CUBE_VERTICES: u32 = 36;

/// A mesh as this frame draws it.
struct MeshItem<T> {
    /// For culling.
    bounds: Bounds,
    /// The AABB of the geometry, regardless of the cull margin.
    tight_bounds: Bounds,
    /// The AABB of the shadow volume, if the shadow can have a receiver.
    shadow: Option<Bounds>,
    /// Also set if its color changed: in both cases TAA cannot reproject it from depth alone.
    has_moved: bool,
    draw: T,
}

/// The items that intersect `frustum`.
fn iter_visible_items<'a, T>(items: &'a [MeshItem<T>], frustum: &'a Frustum) -> impl Iterator<Item = &'a MeshItem<T>> {
    items.iter().filter(|item| frustum.intersects_aabb(&item.bounds))
}

impl<T> MeshItem<T> {
    fn is_in_view(&self, view: &View) -> bool {
        view.culling.frustum.intersects_aabb(&self.bounds)
    }

    fn casts_shadow_into(&self, cascade: &Cascade) -> bool {
        cascade.frustum.intersects_aabb(&self.bounds)
            && self.shadow.is_some_and(|shadow| cascade.covers_receiver(&shadow))
    }
}

/// The items that `pass` draws. A dry run takes any one, since all share their pipeline.
fn select_items<'a, T>(pass: &Pass, items: &'a [MeshItem<T>], is_drawn: impl Fn(&MeshItem<T>) -> bool) -> Vec<&'a T> {
    match pass.is_dry_run() {
        true => items.iter().take(1).map(|item| &item.draw).collect(),
        false => items.iter().filter(|item| is_drawn(item)).map(|item| &item.draw).collect(),
    }
}

/// Bounds shadow volumes for caster culling: they extend away from the sun, down to the scene's minimum height.
struct ShadowBounds {
    to_sun: DVec3,
    /// The minimum Y of the lowest and second-lowest objects.
    min_heights: [f64; 2],
}

impl ShadowBounds {
    fn new(scene: &Scene) -> Self {
        let reliefs = scene.reliefs.iter().map(|relief| relief.bounds(&scene.materials[relief.material]));
        let bottoms = reliefs.chain(scene.blocks.iter().map(Block::bounds)).map(|bounds| bounds.min.y);
        let only_meshes = scene.landscape.is_none() && scene.voxels.is_none();
        let start = [if only_meshes { WORLD_LIMIT } else { -WORLD_LIMIT }; 2];
        let min_heights = bottoms.fold(start, |[first, second], y| [first.min(y), second.min(first.max(y))]);
        Self { to_sun: scene.sun.direction.as_dvec3().normalize(), min_heights }
    }

    fn extrude_along_light(&self, bounds: Bounds) -> Bounds {
        let length =
            if self.to_sun.y > 0.0 { (bounds.max.y - self.min_heights[0]) / self.to_sun.y } else { WORLD_LIMIT };
        bounds.union(Bounds::from_center_size(bounds.center() - self.to_sun * length.min(WORLD_LIMIT), bounds.size()))
    }

    /// Whether all other objects are on or above `bounds`. Such a floor would fill every cascade and shadow nothing.
    fn is_floor(&self, bounds: Bounds) -> bool {
        self.to_sun.y > 0.0 && bounds.min.y == self.min_heights[0] && bounds.max.y < self.min_heights[1] + 1e-4
    }
}

/// Roughly front to back, so that the depth test saves shading. By the far corner, so that floors and walls come last.
fn sort_front_to_back<T>(items: &mut [MeshItem<T>], view: &View) {
    let depth = |item: &MeshItem<T>| item.bounds.get_support_point(view.camera.forward).dot(view.camera.forward);
    items.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
}

fn make_transform(view: &View, position: DVec3, rotation: Quat) -> RigidTransform {
    RigidTransform { rotation: rotation.into(), position: view.to_camera_relative(position) }
}

#[derive(Default)]
pub struct Meshes {
    reliefs: Reliefs,
    blocks: Blocks,
    /// Whether any shadow that they cast is different from the last frame's.
    pub changed: bool,
}

impl Meshes {
    pub fn update_items(&mut self, cmd: &mut Commands, view: &View, scene: &Scene, previous: &Scene) -> Result<()> {
        self.changed = (&scene.reliefs, &scene.materials, &scene.blocks)
            != (&previous.reliefs, &previous.materials, &previous.blocks);
        let shadow_bounds = ShadowBounds::new(scene);
        self.reliefs.update_items(cmd, view, scene, previous, &shadow_bounds)?;
        self.blocks.update_items(view, &scene.blocks, &previous.blocks, &shadow_bounds);
        Ok(())
    }

    /// The culling AABBs that intersect `frustum`.
    pub fn iter_bounds<'a>(&'a self, frustum: &'a Frustum) -> impl Iterator<Item = Bounds> {
        let reliefs = iter_visible_items(&self.reliefs.items, frustum).map(|item| item.bounds);
        reliefs.chain(iter_visible_items(&self.blocks.items, frustum).map(|item| item.bounds))
    }

    /// The maximum view depth of the visible meshes.
    pub fn compute_max_depth(&self, view: &View) -> f64 {
        let depth =
            |bounds: Bounds| (bounds.get_support_point(view.camera.forward) - view.camera.eye).dot(view.camera.forward);
        self.iter_bounds(&view.camera.frustum).map(depth).fold(0.0, f64::max)
    }

    /// Returns the number of triangles.
    pub fn draw_opaque(&self, pass: &mut Pass, grid: &Grid, view: &View, lighting: lighting::Bindings) -> Result<u64> {
        Ok(self.reliefs.draw_opaque(pass, grid, view, lighting)? + self.blocks.draw_opaque(pass, view, lighting)?)
    }

    pub fn draw_depth(&self, pass: &mut Pass, grid: &Grid, cascade: &Cascade) -> Result<()> {
        self.reliefs.draw_depth(pass, grid, cascade)?;
        self.blocks.draw_depth(pass, cascade)
    }

    /// The screen rectangle of the visible meshes that need motion vectors. If `is_ground_moving` all do, since depth
    /// alone cannot distinguish them from the ground.
    pub fn compute_motion_rect(&self, view: &View, is_ground_moving: bool) -> Option<[UVec2; 2]> {
        let frustum = &view.culling.frustum;
        let reliefs = iter_visible_items(&self.reliefs.items, frustum).map(|item| (item.has_moved, item.tight_bounds));
        let all = reliefs
            .chain(iter_visible_items(&self.blocks.items, frustum).map(|item| (item.has_moved, item.tight_bounds)));
        let areas = all
            .filter(|&(has_moved, _)| has_moved || is_ground_moving)
            .map(|(_, tight_bounds)| view.camera.compute_screen_rect(tight_bounds));
        areas.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    pub fn draw_motion(&self, pass: &mut Pass, view: &View, resolved: Sampled, is_ground_moving: bool) -> Result<()> {
        self.reliefs.draw_motion(pass, view, resolved, is_ground_moving)?;
        self.blocks.draw_motion(pass, view, resolved, is_ground_moving)
    }
}
