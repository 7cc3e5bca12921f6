//! Bakes the rendered albedo into a texture for an exported heightfield mesh.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles};
use image::RgbImage;

use super::Renderer;
use crate::error::{Result, ensure};
use crate::formats::export::{BakedColor, ExportMesh};
use crate::picture::Picture;
use crate::scene::Scene;
use crate::scene::camera::{Camera, WORLD_LIMIT};
use crate::scene::surface::srgb::encode_srgb;
use crate::settings::{Settings, ViewMode};

/// Vertical field of view in degrees. Nearly orthographic: only slopes within 0.5 degrees of vertical occlude.
const FOV_DEGREES: f64 = 1.0;
/// Maximum camera altitude. Larger maps get a wider field of view, so that the camera stays within `WORLD_LIMIT`.
const MAX_ALTITUDE: f64 = 0.5 * WORLD_LIMIT;

impl Renderer {
    /// Gives a mesh from [`ExportMesh::from_landscape`] the scene's albedo, as a texture whose longer side has `side`
    /// pixels. A texture keeps the detail that the simplified mesh has no vertices for.
    pub fn bake_landscape_color(&mut self, scene: &Scene, mesh: &mut ExportMesh, side: u32) -> Result<()> {
        ensure!(scene.landscape.is_some() && !mesh.positions.is_empty(), "there is no landscape to take colour from");
        let iter_world_positions = || mesh.positions.iter().map(|position| mesh.origin + position.as_dvec3());
        let (aabb_min, aabb_max) = iter_world_positions()
            .fold((DVec3::MAX, DVec3::MIN), |(aabb_min, aabb_max), position| {
                (aabb_min.min(position), aabb_max.max(position))
            });
        let extent = (aabb_max - aabb_min).xz();
        let texel_size = extent.max_element() / f64::from(side.max(1));
        let size = (extent / texel_size).ceil().as_uvec2().clamp(UVec2::ONE, UVec2::splat(side.max(1)));

        let half_extent = 0.5 * texel_size * f64::from(size.y);
        let fov = FOV_DEGREES.max(2.0 * (half_extent / MAX_ALTITUDE).atan().to_degrees());
        let mut camera = Camera { fov, target: (0.5 * (aabb_min + aabb_max)).with_y(aabb_max.y), ..scene.camera };
        camera.eye = camera.target + DVec3::Y * (half_extent / camera.get_tan_half_fov());
        let terrain_scene =
            Scene { camera, landscape: scene.landscape.clone(), surface: scene.surface.clone(), ..Scene::default() };
        let bake_settings = Settings { size, msaa: 1, taa: false, view: ViewMode::Albedo, ..Settings::default() };
        let settings = std::mem::replace(&mut self.settings, bake_settings);
        let albedo = self.render_values(&terrain_scene);
        self.settings = settings;

        // Uses the camera's projection, so that the residual perspective does not shift the texture.
        let project_to_uv = |position: DVec3| {
            let (offset, half_extent) =
                (position - camera.eye, camera.get_tan_half_fov() * size.as_dvec2() / f64::from(size.y));
            (DVec2::splat(0.5) + 0.5 * offset.xz() / (-offset.y * half_extent)).as_vec2()
        };
        mesh.color = Some(BakedColor::Texture(
            Arc::new(create_dilated_texture(albedo?)),
            iter_world_positions().map(project_to_uv).collect(),
        ));
        Ok(())
    }
}

/// Dilates the terrain color into sky pixels, so that texture filtering does not blend the sky into hole edges.
fn create_dilated_texture(Picture { size, mut pixels }: Picture<f32>) -> RgbImage {
    let (width, pixel_count) = (size.x as usize, pixels.len());
    // Breadth-first search: each pixel takes the color of the nearest terrain pixel.
    let mut queue: VecDeque<_> = (0..pixel_count).filter(|&index| pixels[index][3] != 0.0).collect();
    while let Some(from) = queue.pop_front() {
        let row_neighbors = [from.wrapping_sub(1), from + 1].into_iter().filter(|to| to / width == from / width);
        for to in row_neighbors.chain([from.wrapping_sub(width), from + width]) {
            if to < pixel_count && pixels[to][3] == 0.0 {
                pixels[to] = pixels[from];
                queue.push_back(to);
            }
        }
    }
    let bytes = pixels.iter().flat_map(|&[red, green, blue, _]| [red, green, blue].map(encode_srgb));
    RgbImage::from_vec(size.x, size.y, bytes.collect()).expect("three bytes for each pixel")
}
