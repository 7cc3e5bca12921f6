//! What passes and terrains share about one frame: the view, and the images that it is drawn into.

use std::sync::Arc;

use glam::{BVec3, DVec2, DVec3, Mat4, UVec2, Vec2, Vec3, Vec4};

use crate::error::Result;
use crate::gpu::{Buffer, Commands, Device, Format, Image, ImageDesc, LoadOp, RenderTarget};
use crate::scene::bounds::{Bounds, Frustum};
use crate::scene::camera::Camera;
use crate::settings::ViewMode;
use crate::shaders::{self, view};

/// A camera's position, basis, viewport size and frustum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    pub eye: DVec3,
    pub forward: DVec3,
    /// From the image center to its edges, at a depth of one metre.
    pub right: DVec3,
    pub down: DVec3,
    /// Pixels, at the internal resolution.
    pub size: UVec2,
    /// The width of such a pixel one metre ahead.
    pub pixel_angle: f64,
    /// Half a pixel wider than the image, to cover TAA jitter.
    pub frustum: Frustum,
}

impl Viewpoint {
    pub fn new(camera: &Camera, size: UVec2) -> Self {
        let (eye, [right, up, forward]) = (camera.eye, camera.axes());
        let pixel_angle = 2.0 * camera.get_tan_half_fov() / f64::from(size.y);
        let half = 0.5 * pixel_angle * size.as_dvec2();
        let make_side_plane = |axis: DVec3, half_extent: f64| (forward * (half_extent + 0.5 * pixel_angle) - axis, eye);
        let frustum = Frustum::new([
            make_side_plane(right, half.x),
            make_side_plane(-right, half.x),
            make_side_plane(up, half.y),
            make_side_plane(-up, half.y),
            (forward, eye),
        ]);
        Self { eye, forward, right: right * half.x, down: -up * half.y, size, pixel_angle, frustum }
    }

    /// The camera-relative view-projection matrix, with infinite reversed-Z: depth is `NEAR / w`. Clip-space Y is down.
    pub fn compute_clip_from_world(&self, jitter: Vec2) -> Mat4 {
        let shift = (2.0 * jitter / self.size.as_vec2()).as_dvec2();
        let row = |edge: DVec3, shift: f64| (edge / edge.length_squared() + shift * self.forward).as_vec3().extend(0.0);
        let w = self.forward.as_vec3().extend(0.0);
        Mat4::from_cols(row(self.right, shift.x), row(self.down, shift.y), Vec4::W * view::NEAR, w).transpose()
    }

    /// Conservative screen rectangle of `bounds`: inclusive minimum and exclusive maximum, in pixels.
    pub fn compute_screen_rect(&self, bounds: Bounds) -> [UVec2; 2] {
        let (mut first, mut last) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
        for corner in 0..8 {
            let use_max = BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
            let point = DVec3::select(use_max, bounds.max, bounds.min) - self.eye;
            let depth = point.dot(self.forward);
            if depth <= 0.0 {
                return [UVec2::ZERO, self.size];
            }
            let view_offset = DVec2::from([self.right, self.down].map(|edge| point.dot(edge.normalize())));
            let pixel = view_offset / (depth * self.pixel_angle) + 0.5 * self.size.as_dvec2();
            (first, last) = (first.min(pixel), last.max(pixel));
        }
        [first - 2.0, last + 3.0].map(|pixel| pixel.as_uvec2().min(self.size))
    }

    /// The frustum's corners at `depth` metres.
    pub fn compute_frustum_corners(&self, depth: f64) -> [DVec3; 4] {
        [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)]
            .map(|(x, y)| self.eye + depth * (self.forward + x * self.right + y * self.down))
    }
}

pub struct View {
    /// What is drawn.
    pub camera: Viewpoint,
    /// What decides culling and level of detail: the camera, unless culling is frozen.
    pub culling: Viewpoint,
    pub mode: ViewMode,
    /// Camera cut: temporal history is invalid and must not be blended in.
    pub is_cut: bool,
    /// Offline frame: terrain streaming must complete before it is drawn, with no time budget.
    pub wait_for_streaming: bool,
    pub bindings: view::Bindings,
    /// Owns the buffer in `bindings`, which must outlive the submissions made by streaming.
    pub _uniform: Buffer<shaders::Camera>,
}

impl View {
    /// Converts a world position to the camera-relative space of the shaders.
    pub fn to_camera_relative(&self, position: DVec3) -> Vec3 {
        (position - self.camera.eye).as_vec3()
    }
}

/// Uploads `view.glsl`'s inputs.
pub fn create_view_bindings(
    cmd: &mut Commands,
    [current, previous]: [&Viewpoint; 2],
    mode: &ViewMode,
    frame: u32,
    jitter: Vec2,
) -> Result<(view::Bindings, Buffer<shaders::Camera>)> {
    let camera = shaders::Camera {
        clip_from_world: current.compute_clip_from_world(jitter),
        previous_clip_from_world: previous.compute_clip_from_world(Vec2::ZERO)
            * Mat4::from_translation((current.eye - previous.eye).as_vec3()),
        forward: current.forward.as_vec3(),
        right: current.right.as_vec3(),
        down: current.down.as_vec3(),
        eye_metres: current.eye.floor().as_ivec3(),
        eye_fraction: current.eye.fract_gl().as_vec3(),
        size: current.size.as_vec2(),
        jitter,
        pixel_angle: current.pixel_angle as f32,
        frame,
    };
    let view = match mode {
        ViewMode::Lit | ViewMode::Bounds => view::VIEW_LIT,
        ViewMode::Albedo => view::VIEW_ALBEDO,
        ViewMode::Normal => view::VIEW_NORMAL,
        ViewMode::Position => view::VIEW_POSITION,
        ViewMode::Weight(_) => view::VIEW_WEIGHT,
        ViewMode::Wireframe => view::VIEW_WIREFRAME,
        ViewMode::Lod => view::VIEW_LOD,
        ViewMode::Lights => view::VIEW_LIGHTS,
        ViewMode::Slope => view::VIEW_SLOPE,
        ViewMode::Shadows => view::VIEW_SHADOWS,
        ViewMode::Motion => view::VIEW_MOTION,
    };
    let uniform = cmd.create_uniform_buffer("camera", camera)?;
    Ok((view::Bindings { camera: uniform.as_slice(), view }, uniform))
}

/// Everything that the targets' memory depends on.
#[derive(Clone, Copy, PartialEq)]
pub struct TargetsDesc {
    pub size: UVec2,
    pub output_size: UVec2,
    pub samples: u32,
    pub taa: bool,
    /// Use 32-bit float formats from the forward pass to the output image.
    pub use_fp32: bool,
    /// The output image holds the view's float values, without tone mapping or sRGB encoding.
    pub skip_tonemap: bool,
    /// The background is composited after tone mapping, so each HDR image has a coverage image beside it.
    pub has_coverage: bool,
}

impl TargetsDesc {
    /// Multisampled colour is most of a frame's memory traffic, so it is packed into 32 bits whenever TAA is there
    /// to average the rounding away.
    pub fn packs_color(&self) -> bool {
        self.taa && !self.use_fp32
    }

    /// Of every HDR image after the resolve.
    pub fn get_hdr_desc(&self) -> ImageDesc {
        ImageDesc::new(if self.use_fp32 { Format::R32G32B32A32_SFLOAT } else { Format::R16G16B16A16_SFLOAT }, self.size)
            .with_storage_usage()
    }

    /// An image for [`HdrFrame::coverage`], if frames have one.
    pub fn create_coverage_image(&self, device: &Arc<Device>, name: &str) -> Result<Option<Image>> {
        let desc = ImageDesc::new(Format::R16_SFLOAT, self.size).with_storage_usage();
        self.has_coverage.then(|| Image::new(device, name, desc)).transpose()
    }
}

/// A frame between the MSAA resolve and tone mapping.
#[derive(Clone, Copy)]
pub struct HdrFrame<'a> {
    /// Premultiplied by `coverage` if there is one; otherwise it includes the background.
    pub color: &'a Image,
    /// The fraction of each pixel that hides the background.
    pub coverage: Option<&'a Image>,
    pub background: Vec3,
}

impl<'a> HdrFrame<'a> {
    pub fn iter_images(&self) -> impl Iterator<Item = &'a Image> {
        std::iter::once(self.color).chain(self.coverage)
    }

    /// The image to bind as coverage. Without one, shaders are specialized not to access the binding.
    pub fn get_coverage_binding(&self) -> &'a Image {
        self.coverage.unwrap_or(self.color)
    }
}

pub struct Targets {
    pub desc: TargetsDesc,
    pub color: Image,
    pub depth: Image,
    /// One sample a pixel, with depth in alpha: see `lib/resolved.glsl`.
    pub resolved: Image,
    pub resolved_coverage: Option<Image>,
    /// The image that is presented or saved.
    pub output_image: Image,
}

impl Targets {
    pub fn new(device: &Arc<Device>, desc: TargetsDesc) -> Result<Self> {
        let color = if desc.packs_color() { Format::B10G11R11_UFLOAT_PACK32 } else { desc.get_hdr_desc().format };
        let output_format = if desc.skip_tonemap { Format::R32G32B32A32_SFLOAT } else { Format::R8G8B8A8_UNORM };
        Ok(Self {
            desc,
            color: Image::new(
                device,
                "forward colour",
                ImageDesc::new(color, desc.size).with_attachment_usage(desc.samples),
            )?,
            depth: Image::new(
                device,
                "forward depth",
                ImageDesc::new(Format::D32_SFLOAT, desc.size).with_attachment_usage(desc.samples),
            )?,
            resolved: Image::new(device, "resolved colour", desc.get_hdr_desc())?,
            resolved_coverage: desc.create_coverage_image(device, "resolved coverage")?,
            output_image: Image::new(
                device,
                "picture",
                ImageDesc::new(output_format, desc.output_size).with_storage_usage().with_attachment_usage(1),
            )?,
        })
    }

    /// Colour is not cleared, which would write every sample twice: the resolve knows the background by its depth.
    pub fn get_forward_target(&self) -> RenderTarget {
        let color = Some((self.color.as_attachment(), LoadOp::DontCare));
        RenderTarget { color, depth: Some((self.depth.as_attachment(), LoadOp::ZERO)), area: None }
    }
}
