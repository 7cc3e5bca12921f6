//! Clipmap of sun shadow and horizon-based ambient occlusion for the whole heightfield, with no rasterization.
//!
//! Each level is a fixed-size window centered on the eye, and the coarsest covers the map. Compute shaders sweep each
//! window along the light direction, with boundary values from the next coarser level. They run only when the sun, the
//! heights or a window's origin changes.

use glam::{DVec2, IVec2, IVec4, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4, uvec3};

use super::loader::{self, PendingLoad};
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Buffer, Commands, Format, Image, ImageDesc, Region, Sampler};
use crate::scene::landscape::{Heightmap, Landscape};
use crate::shaders::terrain::heightfield::{
    horizon_directions::DIRECTION_COUNT, store_sky, store_sun, sun_lines, sweep_sky, sweep_sun, visibility, window,
};
use crate::shaders::{HeightWindow, SunLines, VisibilityWindow, VisibilityWindows};

/// Side of a clipmap window, in texels.
const CLIPMAP_SIZE: u32 = 1280;
/// A level is sampled up to this many texels from the eye, and blends into the next over the last `BLEND_WIDTH`.
const ACTIVE_RADIUS: f64 = 512.0;
const BLEND_WIDTH: f64 = 128.0;
/// Window origins are multiples of this, and move once they are `RECENTER_THRESHOLD` texels from their target.
const ORIGIN_ALIGNMENT: f64 = 32.0;
const RECENTER_THRESHOLD: u32 = 96;
/// Angular radius in radians: about twice the real sun's, to account for its aureole.
const SUN_RADIUS: f32 = 0.008;
/// The mean slope from a sample up to the surrounding ring at which curvature saturates.
const FULL_CURVATURE_SLOPE: f64 = 0.22;

#[derive(Default)]
struct ClipmapLevel {
    /// The window's first texel, in samples of its level. `None` until heights are loaded.
    origin: Option<UVec2>,
    pending_load: Option<(UVec2, PendingLoad<Vec<f32>>)>,
    /// Heights that have been read and not yet uploaded.
    new_heights: Option<Vec<f32>>,
    is_sky_stale: bool,
    is_sun_stale: bool,
}

pub struct ShadowClipmap {
    windows: Vec<ClipmapLevel>,
    heights: Image,
    map: Image,
    sweep_result: Image,
    occlusion_sums: Buffer<u32>,
    /// The sun's direction and the height scale that the windows were swept for.
    cache_key: (Vec3, f64),
}

impl ShadowClipmap {
    pub fn new(cmd: &mut Commands, heightmap: &Heightmap) -> Result<Self> {
        let layout = heightmap.get_layout();
        let count =
            1 + (0..).take_while(|&level| layout.get_level_size(level).max_element() > CLIPMAP_SIZE).count() as u32;
        let size = layout.size.min(UVec2::splat(CLIPMAP_SIZE));
        let layers = |format| ImageDesc::new(format, size).with_array_layers(count);
        let lines = ImageDesc::new(Format::R16G16_SFLOAT, UVec2::splat(size.max_element() + 1)).with_storage_usage();
        let map =
            Image::new(&cmd.device, "ground visibility", layers(Format::R16G16B16A16_SFLOAT).with_storage_usage())?;
        // Filtering at the map's edge touches texels beyond it, which must not be NaN.
        cmd.clear_image(&map, [0.0; 4], AccessState::COMPUTE_WRITE);
        Ok(Self {
            windows: (0..count).map(|_| ClipmapLevel::default()).collect(),
            heights: Image::new(&cmd.device, "clipmap heights", layers(Format::R32_SFLOAT))?,
            map,
            sweep_result: Image::new(&cmd.device, "shadow sweep result", lines)?,
            occlusion_sums: Buffer::new(&cmd.device, "occlusion sums", size.element_product() as usize)?,
            cache_key: (Vec3::ZERO, 0.0),
        })
    }

    /// Discards all levels. Call it when the heights change.
    pub fn invalidate_cache(&mut self) {
        self.windows.fill_with(ClipmapLevel::default);
    }

    /// Whether any level has a pending load.
    pub fn is_streaming(&self) -> bool {
        self.windows.iter().any(|window| window.pending_load.is_some())
    }

    /// Reads the heights of the windows that must move, and returns whether [`Self::sweep_windows`] has work to do.
    pub fn prepare_windows(&mut self, view: &View, landscape: &Landscape, to_sun: Vec3) -> Result<bool> {
        let (sun, scale) = std::mem::replace(&mut self.cache_key, (to_sun, landscape.height_scale));
        let is_rescaled = scale != landscape.height_scale;
        let mut is_sun_stale = is_rescaled || sun != to_sun;
        // A level takes its boundary shadows from the next coarser one.
        for level in (0..self.windows.len()).rev() {
            let has_moved = self.recenter_window(view, landscape, level as u32)?;
            is_sun_stale |= has_moved;
            self.windows[level].is_sky_stale |= has_moved || is_rescaled;
            self.windows[level].is_sun_stale |= is_sun_stale;
        }
        Ok(is_sun_stale)
    }

    /// Uploads new heights, and sweeps the stale levels from coarse to fine.
    pub fn sweep_windows(&mut self, cmd: &mut Commands, landscape: &Landscape) -> Result<()> {
        for level in (0..self.windows.len() as u32).rev() {
            let (size, stale) = (self.get_window_size(landscape, level), &mut self.windows[level as usize]);
            if let Some(heights) = stale.new_heights.take() {
                cmd.write_image(
                    &self.heights,
                    Region { size, layer: level, ..Region::from_image(&self.heights) },
                    &heights,
                )?;
            }
            let [is_sky_stale, is_sun_stale] = [&mut stale.is_sky_stale, &mut stale.is_sun_stale].map(std::mem::take);
            let Some(origin) = stale.origin.filter(|_| is_sun_stale) else { continue };
            cmd.transition_image(&self.heights, AccessState::COMPUTE_READ);
            let window = self.create_window_bindings(cmd, landscape, level)?;
            if is_sky_stale {
                cmd.record_scope("heightfield ambient occlusion", |cmd| self.sweep_sky(cmd, landscape, level, window))?;
            }
            cmd.record_scope("heightfield shadows", |cmd| self.sweep_sun(cmd, landscape, (level, origin), window))?;
        }
        Ok(())
    }

    /// The clipmap image, and the layer that covers the whole map.
    pub fn get_coarsest_layer(&self) -> (&Image, u32) {
        (&self.map, self.windows.len() as u32 - 1)
    }

    /// What `visibility.glsl` reads, ready for fragment and compute shaders.
    pub fn create_bindings(
        &self,
        cmd: &mut Commands,
        view: &View,
        landscape: &Landscape,
    ) -> Result<visibility::Bindings> {
        let ((map, last), (to_sun, _), spacing) =
            (self.get_coarsest_layer(), self.cache_key, landscape.heightmap.spacing());
        [map, &self.heights]
            .into_iter()
            .for_each(|image| cmd.transition_image(image, AccessState::FRAGMENT_READ | AccessState::COMPUTE_READ));
        let [min, max] = landscape.bounds().map(|corner| view.to_camera_relative(corner).xz());
        let mut uniform = VisibilityWindows {
            last,
            softness: 0.25 * compute_sun_slopes(to_sun).y.max(0.01),
            map_bounds: Vec4::from((min, max)),
            sun_bearing: to_sun.xz().normalize_or(Vec2::NEG_X),
            sun_slopes: compute_sun_slopes(to_sun),
            spacing: spacing.as_vec2(),
            step_metres: SunStep::new(to_sun, spacing).metres,
            y_from_height: DVec2::new(landscape.get_vertical_scale(), landscape.origin.y - view.camera.eye.y).as_vec2(),
            nodata_height: get_nodata_height(&landscape.heightmap),
            ..VisibilityWindows::default()
        };
        for (level, window) in (0..).zip(&self.windows) {
            if let Some(origin) = window.origin {
                uniform.windows[level as usize] = self.compute_level_uniform(view, landscape, level, origin.as_dvec2());
            }
        }
        Ok(visibility::Bindings {
            visibility_windows: cmd.upload(&[uniform])?,
            visibility_map: map.as_sampled(Sampler::Linear),
            visibility_heights: self.heights.as_sampled(Sampler::Nearest),
            has_heightfield: true,
        })
    }

    /// Affine maps from camera-relative metres to the UV and the blend region of `level`.
    fn compute_level_uniform(&self, view: &View, landscape: &Landscape, level: u32, origin: DVec2) -> VisibilityWindow {
        // Like `origin`, these count the level's own samples.
        let (map, size) = (
            landscape.heightmap.get_layout().get_level_size(level).as_dvec2(),
            self.get_window_size(landscape, level).as_dvec2(),
        );
        let eye = landscape.to_samples(view.camera.eye.xz()) / f64::from(1 << level);
        let center = compute_window_center(view, landscape, level);
        // An off-center window has a smaller usable radius. A side on the map's boundary does not limit it.
        let min_margin = DVec2::select(origin.cmpgt(DVec2::ZERO), center - origin, DVec2::INFINITY);
        let max_margin = DVec2::select((origin + size).cmplt(map), origin + size - 1.0 - center, DVec2::INFINITY);
        let radius = min_margin.min(max_margin).min_element().min(ACTIVE_RADIUS);

        let samples_per_metre = (landscape.heightmap.spacing() * f64::from(1 << level)).recip();
        let make_affine = |per_sample: DVec2, at_eye: DVec2| {
            Vec4::from(((samples_per_metre * per_sample).as_vec2(), (at_eye * per_sample).as_vec2()))
        };
        // There is no blending along an axis that the window spans entirely.
        let borders_per_sample = DVec2::from(size.cmplt(map)) / BLEND_WIDTH;
        VisibilityWindow {
            fade: make_affine(borders_per_sample, eye - center),
            uv: make_affine(self.map.get_size().as_dvec2().recip(), eye - origin + 0.5),
            reach: (radius / BLEND_WIDTH) as f32,
            last_texel: size.as_ivec2() - 1,
        }
    }

    /// The size of the window of `level`, clamped to the map.
    fn get_window_size(&self, landscape: &Landscape, level: u32) -> UVec2 {
        landscape.heightmap.get_layout().get_level_size(level).min(self.map.get_size())
    }

    /// Recenters the window of `level` if it is too far from the eye, and returns whether it has new heights.
    fn recenter_window(&mut self, view: &View, landscape: &Landscape, level: u32) -> Result<bool> {
        let (map, size) = (&landscape.heightmap, self.get_window_size(landscape, level));
        let target_origin =
            ((compute_window_center(view, landscape, level) - 0.5 * size.as_dvec2()) / ORIGIN_ALIGNMENT).round()
                * ORIGIN_ALIGNMENT;
        let target_origin = target_origin.as_uvec2().min(map.get_layout().get_level_size(level) - size);
        let window = &mut self.windows[level as usize];
        // An offline render must not depend on earlier eye positions.
        let threshold = if view.wait_for_streaming { 0 } else { RECENTER_THRESHOLD - ORIGIN_ALIGNMENT as u32 };
        let needs_recenter = window.origin.is_none_or(|origin| origin.chebyshev_distance(target_origin) > threshold);
        let is_blocking = view.wait_for_streaming || map.is_in_memory() || window.origin.is_none();
        let loaded = if is_blocking {
            window.pending_load = None;
            needs_recenter.then(|| (target_origin, loader::read_region(map, level, target_origin.as_ivec2(), size)))
        } else if let Some((origin, pending)) = &window.pending_load {
            pending.poll_result().map(|heights| (*origin, heights))
        } else {
            let map = map.clone();
            let read = move || loader::read_region(&map, level, target_origin.as_ivec2(), size);
            window.pending_load = needs_recenter.then(|| (target_origin, PendingLoad::spawn(read)));
            None
        };
        let Some((origin, heights)) = loaded else { return Ok(false) };
        (window.new_heights, window.origin, window.pending_load) = (Some(heights?), Some(origin), None);
        Ok(true)
    }

    fn create_window_bindings(
        &self,
        cmd: &mut Commands,
        landscape: &Landscape,
        level: u32,
    ) -> Result<window::Bindings> {
        let window = HeightWindow {
            size: self.get_window_size(landscape, level).as_ivec2(),
            spacing: landscape.heightmap.spacing().as_vec2() * (1 << level) as f32,
            layer: level as i32,
            metres_per_unit: landscape.get_vertical_scale() as f32,
            nodata_height: get_nodata_height(&landscape.heightmap),
        };
        Ok(window::Bindings {
            window: cmd.upload(&[window])?,
            window_heights: self.heights.as_sampled(Sampler::Nearest),
        })
    }

    fn sweep_sky(&self, cmd: &mut Commands, landscape: &Landscape, level: u32, window: window::Bindings) -> Result<()> {
        let (size, occlusion_sums) = (self.get_window_size(landscape, level), self.occlusion_sums.as_slice());
        // The previous level's sums may still be in use.
        cmd.record_barrier(AccessState::COMPUTE_READ, AccessState::COPY_WRITE);
        cmd.fill_buffer(occlusion_sums, 0);
        cmd.record_barrier(AccessState::COPY_WRITE, AccessState::COMPUTE_WRITE);
        cmd.dispatch(
            "sweep sky",
            &sweep_sky::Bindings { window, occlusion_sums },
            (),
            uvec3(size.max_element(), DIRECTION_COUNT, 1),
        )?;

        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_READ); // The sums are complete.
        cmd.transition_image(&self.map, AccessState::COMPUTE_WRITE);
        // The ring radius is constant in metres for as many levels as possible, so that materials match across levels.
        let curvature_radius = (4 >> level).max(1);
        let ring_radius = landscape.heightmap.spacing().max_element() * f64::from(curvature_radius << level);
        let curvature_per_metre =
            (1.0 / (FULL_CURVATURE_SLOPE * ring_radius * landscape.height_scale.max(1e-6))) as f32;
        let bindings = store_sky::Bindings { window, occlusion_sums, visibility_map: self.map.as_storage() };
        cmd.dispatch(
            "store sky",
            &bindings,
            store_sky::Params { curvature_radius, curvature_per_metre },
            size.extend(1),
        )
    }

    fn sweep_sun(
        &self,
        cmd: &mut Commands,
        landscape: &Landscape,
        (level, origin): (u32, UVec2),
        window: window::Bindings,
    ) -> Result<()> {
        let (to_sun, size) = (self.cache_key.0, self.get_window_size(landscape, level));
        let spacing = landscape.heightmap.spacing() * f64::from(1 << level);
        let SunStep { axis: along, direction, shear, metres: step_metres } = SunStep::new(to_sun, spacing);

        // After a camera cut, a streamed window may lie outside the coarser one for a few frames.
        let coarser = self.windows.get(level as usize + 1).and_then(|window| window.origin).filter(|&coarser| {
            coarser.cmple(origin / 2).all()
                && ((origin + size) / 2).cmple(coarser + self.get_window_size(landscape, level + 1)).all()
        });
        let is_interior_side =
            [origin.cmpgt(UVec2::ZERO), (origin + size).cmplt(landscape.heightmap.get_layout().get_level_size(level))];
        let open_sides = IVec4::from((IVec2::from(is_interior_side[0]), IVec2::from(is_interior_side[1])))
            * i32::from(coarser.is_some());
        let lines = SunLines {
            along_z: along as u32,
            direction,
            shear: shear as f32,
            phase: (shear * f64::from(origin[along])).rem_euclid(1.0) as f32,
            step_metres,
            step_drops: step_metres * compute_sun_slopes(to_sun),
            coarser_origin: origin.as_vec2() / 2.0 - coarser.unwrap_or_default().as_vec2(),
            open_sides,
        };
        let sun_lines = sun_lines::Bindings { lines: cmd.upload(&[lines])? };

        cmd.transition_image(&self.map, AccessState::COMPUTE_READ);
        cmd.transition_from_undefined(&self.sweep_result, AccessState::COMPUTE_WRITE);
        let visibility_map = self.map.as_sampled(Sampler::Linear);
        let bindings =
            sweep_sun::Bindings { window, sun_lines, visibility_map, sweep_result: self.sweep_result.as_storage() };
        cmd.dispatch("sweep sun", &bindings, (), uvec3(size[1 - along] + 1, 1, 1))?;

        cmd.transition_image(&self.sweep_result, AccessState::COMPUTE_READ);
        cmd.transition_image(&self.map, AccessState::COMPUTE_WRITE);
        let sweep_result = self.sweep_result.as_sampled(Sampler::Nearest);
        let bindings = store_sun::Bindings { sun_lines, sweep_result, visibility_map: self.map.as_storage() };
        cmd.dispatch(
            "store sun",
            &bindings,
            store_sun::Params { size: size.as_ivec2(), layer: level as i32 },
            size.extend(1),
        )
    }
}

/// One step of a sweep, away from the sun: a whole texel along one axis.
struct SunStep {
    axis: usize,
    /// 1 or -1.
    direction: i32,
    /// Texels along the other axis for each texel along `axis`.
    shear: f64,
    metres: f32,
}

impl SunStep {
    fn new(to_sun: Vec3, spacing: DVec2) -> Self {
        let texels = (-to_sun.xz()).as_dvec2().normalize_or(DVec2::X) / spacing;
        let axis = texels.abs().max_position();
        let metres = (texels * spacing / texels[axis]).length() as f32;
        Self { axis, direction: texels[axis].signum() as i32, shear: texels[1 - axis] / texels[axis], metres }
    }
}

/// The stored height substituted for nodata: the minimum, which casts no shadow.
fn get_nodata_height(map: &Heightmap) -> f32 {
    map.range().map_or(0.0, |[min_height, _]| min_height / map.get_metres_per_unit())
}

/// The center of the sampled region of `level`, in its samples: the eye position, clamped away from the map's edges.
fn compute_window_center(view: &View, landscape: &Landscape, level: u32) -> DVec2 {
    let last = (landscape.heightmap.get_layout().get_level_size(level) - 1).as_dvec2();
    let inset = (0.5 * last).min(DVec2::splat(ACTIVE_RADIUS - BLEND_WIDTH));
    (landscape.to_samples(view.culling.eye.xz()) / f64::from(1 << level)).clamp(inset, last - inset)
}

/// The slopes of the rays from the top and from the bottom of the sun's disc.
fn compute_sun_slopes(to_sun: Vec3) -> Vec2 {
    let elevation = to_sun.y.atan2(to_sun.xz().length()).clamp(-0.2, 1.55);
    Vec2::new((elevation + SUN_RADIUS).tan(), (elevation - SUN_RADIUS).tan())
}
