//! How a scene is drawn, as opposed to what is in it.

use std::fmt;
use std::str::FromStr;

use glam::UVec2;

use crate::error::{Error, Result, ensure};
use crate::scene::surface::Surface;

/// Size, anti-aliasing and the view. Any of them can change between frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The output image's width and height in pixels. When presenting, set it to the window size.
    pub size: UVec2,
    /// Render scale: internal resolution divided by output resolution, from 0.5 to 2.
    pub scale: f32,
    /// Samples in a pixel: 1, 2, 4 or 8.
    pub msaa: u32,
    /// Temporal anti-aliasing, which works together with MSAA.
    pub taa: bool,
    /// The lit image or a debug view.
    pub view: ViewMode,
    /// Freezes culling and LOD selection, so that they can be inspected from another camera position.
    pub freeze_culling: bool,
    /// Whether a window waits for the display's refresh.
    pub vsync: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: UVec2::new(1920, 1080),
            scale: 1.0,
            msaa: 4,
            taa: true,
            view: ViewMode::Lit,
            freeze_culling: false,
            vsync: true,
        }
    }
}

impl Settings {
    /// The size that the scene is drawn at.
    pub fn internal_size(&self) -> UVec2 {
        (self.size.as_vec2() * self.scale).round().as_uvec2().max(UVec2::ONE)
    }

    pub(crate) fn validate(&self, max_dimension: u32) -> Result<()> {
        ensure!((0.5..=2.0).contains(&self.scale), "the render scale must be from 0.5 to 2, not {}", self.scale);
        let UVec2 { x, y } = self.size.max(self.internal_size());
        ensure!(
            x.max(y) <= max_dimension,
            "{x}x{y} is past this device's {max_dimension} pixels a side: lower --size or --scale"
        );
        Ok(())
    }
}

/// The lit image, or a debug view.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewMode {
    /// The final shaded image.
    #[default]
    Lit,
    /// Colour before lighting.
    Albedo,
    /// The world normal before any normal map, at pixel centres.
    Normal,
    /// The world position, at pixel centres.
    Position,
    /// The weight of the terrain type with this name.
    Weight(String),
    /// The triangles that are drawn.
    Wireframe,
    /// A colour for each level of detail.
    Lod,
    /// Heat map of the lights evaluated per pixel: blue for none, green for 15, red for 255.
    Lights,
    /// The lit image with the culling AABB of everything drawn.
    Bounds,
    /// From blue where level to red where vertical.
    Slope,
    /// White in sunlight.
    Shadows,
    /// Motion vectors: the offset in pixels to each point's position in the previous frame.
    Motion,
}

impl ViewMode {
    /// Whether the view includes sky, water and post-processing.
    pub(crate) fn is_lit(&self) -> bool {
        matches!(self, Self::Lit | Self::Bounds)
    }

    /// The ID of the type whose weight it shows, or else 0.
    pub(crate) fn get_displayed_type_id(&self, surface: &Surface) -> Result<u16> {
        if let Self::Weight(name) = self { surface.type_id(name) } else { Ok(0) }
    }

    /// Every view but [`Self::Weight`].
    pub const ALL: [Self; 11] = [
        Self::Lit,
        Self::Albedo,
        Self::Normal,
        Self::Position,
        Self::Wireframe,
        Self::Lod,
        Self::Lights,
        Self::Bounds,
        Self::Slope,
        Self::Shadows,
        Self::Motion,
    ];

    /// Whether averaging the values of two surfaces is invalid, which rules out anti-aliasing.
    pub(crate) fn disables_antialiasing(&self) -> bool {
        matches!(self, Self::Normal | Self::Position)
    }
}

impl fmt::Display for ViewMode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Weight(name) => write!(f, "weight:{name}"),
            other => f.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}

impl FromStr for ViewMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(name) = text.strip_prefix("weight:") {
            return Ok(Self::Weight(name.to_owned()));
        }
        Self::ALL.into_iter().find(|view| view.to_string().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::Invalid(format!("the views are {}, weight:TYPE", Self::ALL.map(|view| view.to_string()).join(", ")))
        })
    }
}
