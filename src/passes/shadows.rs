//! Cascaded shadow maps for the sun.
//!
//! Stable cascades (Valient 2008): the width is independent of the camera's rotation and the center snaps to texels, so
//! shadow edges do not shimmer. A cascade is cached for as long as it covers its slice of the view frustum.

use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3, Mat4, UVec2, Vec3, Vec4};

use crate::error::Result;
use crate::frame::View;
use crate::gpu::{
    AccessState, Commands, Device, Format, Image, ImageDesc, LoadOp, Pass, RenderTarget, Sampler, TargetFormat,
};
use crate::scene::bounds::{Bounds, Frustum};
use crate::shaders::Cascades;
use crate::shaders::cascades::{self, CASCADE_BLEND, CASCADE_COUNT, CASCADE_SIZE};

/// Sixteen bits resolve a sixteenth of a texel over the depth of two widths.
const DEPTH_FORMAT: Format = Format::D16_UNORM;
/// Maximum far distance of the first cascade, in metres.
const MAX_FIRST_SPLIT: f64 = 20.0;
/// Cascade width relative to its frustum slice. The margin lets the camera move without a redraw.
const WIDTH_SCALE: f64 = 1.1;
/// PCF and PCSS filter radius plus normal offset, in texels.
const FILTER_MARGIN_TEXELS: f64 = 4.0 + cascades::MAX_PENUMBRA_TEXELS as f64;

/// Summary of the shadow casters: meshes and voxels.
pub struct Casters<F> {
    /// Whether the scene has any caster, in view or not.
    pub exist: bool,
    pub have_changed: bool,
    /// Metres along the view axis that the cascades must cover.
    pub max_depth: f64,
    pub intersect_frustum: F,
}

/// A cascade that must be drawn in this frame.
pub struct Cascade {
    pub index: usize,
    /// From camera-relative positions.
    pub clip_from_world: Mat4,
    /// Caster culling frustum.
    pub frustum: Frustum,
    projection: CascadeProjection,
    /// The view frustum slice for receiver culling. `None` if the cascade is cached.
    slice: Option<[Frustum; 2]>,
}

impl Cascade {
    /// A cascade for pipeline requests, which draw nothing.
    fn create_placeholder(view: &View) -> Self {
        let rendered_bounds = Bounds::from_center_size(DVec3::ZERO, DVec3::ONE);
        let projection = CascadeProjection {
            center: DVec3::ZERO,
            width: 1.0,
            rendered_bounds,
            is_cacheable: false,
            has_casters: false,
        };
        Self { index: 0, clip_from_world: Mat4::IDENTITY, frustum: view.camera.frustum, projection, slice: None }
    }

    /// Returns the texel size in metres.
    pub fn get_texel_size(&self) -> f32 {
        self.projection.get_texel_size() as f32
    }

    /// Whether a shadow receiver within `bounds` can sample this cascade.
    pub fn covers_receiver(&self, bounds: &Bounds) -> bool {
        self.slice.iter().flatten().all(|frustum| frustum.intersects_aabb(bounds))
    }
}

/// Orthographic projection of a cascade in light space, whose Z axis points to the sun.
#[derive(Clone, Copy)]
struct CascadeProjection {
    center: DVec3,
    width: f64,
    /// Light-space AABB of the rendered region.
    rendered_bounds: Bounds,
    /// Rendered without receiver culling, so later frames can reuse it.
    is_cacheable: bool,
    has_casters: bool,
}

impl CascadeProjection {
    fn get_texel_size(&self) -> f64 {
        self.width / f64::from(CASCADE_SIZE)
    }

    /// Scale from light space to 0..1. Depth spans two widths; casters nearer the sun are depth-clamped.
    fn get_uvw_scale(&self) -> DVec3 {
        DVec3::new(1.0, 1.0, 0.5) / self.width
    }

    fn project_to_uvw(&self, point: DVec3) -> DVec3 {
        (point - self.center) * self.get_uvw_scale() + 0.5
    }
}

pub struct Shadows {
    image: Image,
    has_casters: bool,
    light_from_world: DMat3,
    split_distances: [f64; CASCADE_COUNT as usize],
    projections: [Option<CascadeProjection>; CASCADE_COUNT as usize],
}

impl Shadows {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        // A 1x1 placeholder; the full-size image is allocated when there is a caster.
        Ok(Self {
            image: create_shadow_maps(device, 1)?,
            has_casters: false,
            light_from_world: DMat3::IDENTITY,
            split_distances: Default::default(),
            projections: Default::default(),
        })
    }

    /// Fits the cascades to the view, and returns those that must be drawn.
    pub fn fit_cascades(
        &mut self,
        view: &View,
        to_sun: Vec3,
        casters: Casters<impl Fn(&Frustum) -> bool>,
    ) -> Vec<Cascade> {
        self.has_casters = casters.exist;
        let z = to_sun.as_dvec3().normalize();
        let x = DVec3::Y.cross(z).normalize_or(DVec3::X);
        // Y points down, as on the screen, so that the same triangles face front.
        let light_from_world = DMat3::from_cols(x, x.cross(z), z).transpose();
        let is_changing = casters.have_changed || light_from_world != self.light_from_world;
        self.light_from_world = light_from_world;

        // In steps of half an octave, so that the texel size seldom changes.
        let shadow_distance = (0.5 * (2.0 * casters.max_depth.max(1.0).log2()).ceil()).exp2();
        let first_split = MAX_FIRST_SPLIT.min(shadow_distance / 8.0);
        self.split_distances = std::array::from_fn(|index| {
            first_split * (shadow_distance / first_split).powf(index as f64 / f64::from(CASCADE_COUNT - 1))
        });

        let mut dirty_cascades = Vec::new();
        for index in 0..CASCADE_COUNT as usize {
            let start = if index == 0 { 0.0 } else { self.split_distances[index - 1] / f64::from(1.0 + CASCADE_BLEND) };
            let (near, far) = (
                view.camera.compute_frustum_corners(start),
                view.camera.compute_frustum_corners(self.split_distances[index]),
            );
            // Rounded to `f32`, so that rounding noise from camera rotation does not invalidate the cache.
            let width = f64::from((WIDTH_SCALE * far[0].distance(far[2]).max(far[0].distance(near[2]))) as f32);
            let texel_size = width / f64::from(CASCADE_SIZE);
            let slice = near.into_iter().chain(far).map(|corner| light_from_world * corner);
            let required_bounds =
                Bounds::around(slice).expect("eight corners").expand_by(FILTER_MARGIN_TEXELS * texel_size);
            if !is_changing
                && self.projections[index].is_some_and(|projection| {
                    projection.is_cacheable
                        && projection.width == width
                        && projection.rendered_bounds.contains(&required_bounds)
                })
            {
                continue;
            }

            // While casters or the sun change, render only the region that this frame samples.
            let center = (required_bounds.center() / texel_size).round() * texel_size;
            let rendered_bounds =
                if is_changing { required_bounds } else { Bounds::from_center_size(center, DVec3::splat(width)) };
            let [x, y, z] = [0, 1, 2].map(|axis| light_from_world.row(axis));
            let [world_min, world_max] =
                [rendered_bounds.min, rendered_bounds.max].map(|corner| light_from_world.transpose() * corner);
            let frustum =
                Frustum::new([(x, world_min), (-x, world_max), (y, world_min), (-y, world_max), (z, world_min)]);
            let projection = CascadeProjection {
                center,
                width,
                rendered_bounds,
                is_cacheable: !is_changing,
                has_casters: (casters.intersect_frustum)(&frustum),
            };
            self.projections[index] = Some(projection).filter(|projection| !projection.has_casters);
            if projection.has_casters {
                let (forward, sides) = (view.camera.forward, view.camera.frustum);
                let slice = is_changing
                    .then(|| [sides.with_end_plane(forward, near[0]), sides.with_end_plane(-forward, far[0])]);
                dirty_cascades.push(Cascade {
                    index,
                    clip_from_world: self.compute_clip_from_world(&projection, view),
                    frustum,
                    projection,
                    slice,
                });
            }
        }
        dirty_cascades
    }

    fn compute_clip_from_world(&self, projection: &CascadeProjection, view: &View) -> Mat4 {
        let clip_scale = DVec3::new(2.0, 2.0, 1.0);
        let eye =
            projection.project_to_uvw(self.light_from_world * view.camera.eye) * clip_scale - DVec2::ONE.extend(0.0);
        let linear = DMat3::from_diagonal(projection.get_uvw_scale() * clip_scale) * self.light_from_world;
        Mat4::from_mat3_translation(linear.as_mat3(), eye.as_vec3())
    }

    /// Calls `draw` once for each of `dirty_cascades`, and transitions the shadow maps for sampling.
    pub fn render_cascades(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        dirty_cascades: &[Cascade],
        mut draw: impl FnMut(&mut Pass, &Cascade) -> Result<()>,
    ) -> Result<cascades::Bindings> {
        let format = TargetFormat { color: None, depth: Some(DEPTH_FORMAT), samples: 1 };
        cmd.request_pipelines(format, |pass| draw(pass, &Cascade::create_placeholder(view)))?;
        if !dirty_cascades.is_empty() {
            if self.image.get_size().x != CASCADE_SIZE {
                self.image = create_shadow_maps(&cmd.device, CASCADE_SIZE)?;
            }
            cmd.transition_image(&self.image, AccessState::DEPTH_ATTACHMENT_WRITE);
            cmd.record_scope("shadows", |cmd| {
                dirty_cascades.iter().try_for_each(|cascade| self.render_cascade(cmd, cascade, &mut draw))
            })?;
        }
        cmd.transition_image(&self.image, AccessState::FRAGMENT_READ | AccessState::COMPUTE_READ);

        let eye = self.light_from_world * view.camera.eye;
        let projections = self.projections.map(|projection| projection.filter(|projection| projection.has_casters));
        let uniform = Cascades {
            light_from_world: self.light_from_world.as_mat3(),
            split_distances: self.split_distances.map(|end| end as f32).into(),
            scales: projections.map(|projection| {
                projection.map_or(Vec4::ZERO, |projection| {
                    projection.get_uvw_scale().extend(projection.get_texel_size()).as_vec4()
                })
            }),
            offsets: projections.map(|projection| {
                projection.map_or(Vec4::ZERO, |projection| projection.project_to_uvw(eye).extend(1.0).as_vec4())
            }),
        };
        let shadow_maps = self.image.as_sampled(Sampler::Shadow);
        let shadow_depths = self.image.as_sampled(Sampler::Nearest);
        Ok(cascades::Bindings {
            cascades: cmd.upload(&[uniform])?,
            shadow_maps,
            shadow_depths,
            has_cascades: self.has_casters,
        })
    }

    fn render_cascade(
        &mut self,
        cmd: &mut Commands,
        cascade: &Cascade,
        draw: impl FnOnce(&mut Pass, &Cascade) -> Result<()>,
    ) -> Result<()> {
        let Cascade { index, projection, .. } = *cascade;
        let to_texel = |corner| {
            (projection.project_to_uvw(corner).truncate().clamp(DVec2::ZERO, DVec2::ONE) * f64::from(CASCADE_SIZE))
                .round()
                .as_uvec2()
        };
        let depth = Some((self.image.get_layer_attachment(index as u32)?, LoadOp::ZERO));
        let target = RenderTarget {
            color: None,
            depth,
            area: Some([projection.rendered_bounds.min, projection.rendered_bounds.max].map(to_texel)),
        };
        cmd.record_render_pass(&format!("cascade {index}"), target, |pass| draw(pass, cascade))?;
        self.projections[index] = Some(projection);
        Ok(())
    }
}

fn create_shadow_maps(device: &Arc<Device>, size: u32) -> Result<Image> {
    Image::new(
        device,
        "shadow cascades",
        ImageDesc::new(DEPTH_FORMAT, UVec2::splat(size)).with_array_layers(CASCADE_COUNT).with_attachment_usage(1),
    )
}
