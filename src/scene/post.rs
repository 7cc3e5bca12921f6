//! Post-processing settings: exposure, bloom, colour grading and tone mapping.

use glam::{Mat3, Vec3};
use serde::{Deserialize, Serialize};

use super::validation::{ValidationError, check_range};
use crate::error::Result;

/// The post-processing of the lit view. A step at its value in [`Post::OFF`] is left out of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Post {
    /// Whether exposure adapts to the image's luminance.
    pub auto_exposure: bool,
    /// Stops, on top of the automatic exposure if that is on. Each doubles the light.
    pub exposure: f32,
    /// The curve that fits the light into a display's range.
    pub tone_mapper: ToneMapper,
    /// The fraction of light that bloom scatters, from 0 to 1.
    pub bloom: f32,
    /// The temperature, in kelvins, of the light that is to look white. Higher makes the image warmer.
    pub white_balance: f32,
    /// From -1, greener, to 1, more magenta.
    pub tint: f32,
    /// The power that brightness is raised to, around middle grey.
    pub contrast: f32,
    /// Stops by which the darkest tones are lifted, as a camera does for shade under a bright sun.
    pub shadows: f32,
    /// 0 is grey and 1 changes nothing.
    pub saturation: f32,
    /// Whether noise of one 8-bit step hides banding.
    pub dither: bool,
    /// From 0 to 1. It makes up for TAA's softness, so without TAA it is off.
    pub sharpen: f32,
}

/// A curve from scene light to display light.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToneMapper {
    /// Clips at white.
    Linear,
    /// Sobotka's AgX, which fades bright colours to white as film does.
    Agx,
    /// Khronos PBR Neutral, which keeps colours as they are until they near white.
    PbrNeutral,
}

impl Default for Post {
    fn default() -> Self {
        Self {
            auto_exposure: true,
            tone_mapper: ToneMapper::Agx,
            bloom: 0.03,
            contrast: 1.3,
            shadows: 1.4,
            saturation: 1.15,
            dither: true,
            sharpen: 0.4,
            ..Self::OFF
        }
    }
}

impl Post {
    /// Nothing but clipping and the sRGB encoding.
    pub const OFF: Self = Self {
        auto_exposure: false,
        exposure: 0.0,
        tone_mapper: ToneMapper::Linear,
        bloom: 0.0,
        white_balance: 6500.0,
        tint: 0.0,
        contrast: 1.0,
        shadows: 0.0,
        saturation: 1.0,
        dither: false,
        sharpen: 0.0,
    };

    /// Checks that every value is in its range.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        check_range("exposure", self.exposure, -20.0..=20.0)?;
        check_range("bloom", self.bloom, 0.0..=1.0)?;
        check_range("white_balance", self.white_balance, 2000.0..=15000.0)?;
        check_range("tint", self.tint, -1.0..=1.0)?;
        check_range("contrast", self.contrast, 0.25..=4.0)?;
        check_range("shadows", self.shadows, 0.0..=4.0)?;
        check_range("saturation", self.saturation, 0.0..=4.0)?;
        check_range("sharpen", self.sharpen, 0.0..=1.0)
    }

    /// White balance and saturation as one matrix on linear Rec. 709, or `None` if they change nothing.
    pub(crate) fn compute_color_matrix(&self) -> Option<Mat3> {
        let neutral = Self::OFF;
        if (self.white_balance, self.tint, self.saturation) == (neutral.white_balance, neutral.tint, neutral.saturation)
        {
            return None;
        }
        // Von Kries chromatic adaptation: scale LMS so that the chosen white point maps to the neutral one.
        let lms_from_rgb = LMS_FROM_XYZ * XYZ_FROM_RGB;
        let gains = (LMS_FROM_XYZ * neutral.compute_white_point()) / (LMS_FROM_XYZ * self.compute_white_point());
        let balance = lms_from_rgb.inverse() * Mat3::from_diagonal(gains) * lms_from_rgb;

        let luminance = XYZ_FROM_RGB.row(1);
        let gray = Mat3::from_cols(luminance, luminance, luminance).transpose();
        Some((gray * (1.0 - self.saturation) + Mat3::IDENTITY * self.saturation) * balance)
    }

    /// The CIE XYZ of a black body at `white_balance` (Krystek 1985), moved off that curve by `tint`.
    fn compute_white_point(&self) -> Vec3 {
        let t = self.white_balance;
        let u =
            (0.860_117_8 + 1.541_182_5e-4 * t + 1.286_412e-7 * t * t) / (1.0 + 8.424_202e-4 * t + 7.081_452e-7 * t * t);
        let v = (0.317_398_73 + 4.228_062_5e-5 * t + 4.204_817e-8 * t * t)
            / (1.0 - 2.897_418e-5 * t + 1.614_560_5e-7 * t * t);
        let u = u - 0.015 * self.tint;
        Vec3::new(3.0 * u, 2.0 * v, 4.0 - u - 10.0 * v) / (2.0 * v)
    }
}

const XYZ_FROM_RGB: Mat3 =
    Mat3::from_cols_array(&[0.4124, 0.2126, 0.0193, 0.3576, 0.7152, 0.1192, 0.1805, 0.0722, 0.9505]);
/// The Bradford transform.
const LMS_FROM_XYZ: Mat3 =
    Mat3::from_cols_array(&[0.8951, -0.7502, 0.0389, 0.2664, 1.7135, -0.0685, -0.1614, 0.0367, 1.0296]);
