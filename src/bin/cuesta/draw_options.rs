//! Options for the render settings and the device.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use cuesta::glam::UVec2;
use cuesta::{DeviceOptions, Scene, Settings, ViewMode};

use crate::read_options::parse_numbers;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Picture")]
pub struct DrawArgs {
    /// Width and height in pixels [default: 1920x1080; a window, 1280x720 points]
    #[arg(long, value_name = "WxH", value_parser = parse_size, allow_hyphen_values = true)]
    pub size: Option<UVec2>,
    /// Internal resolution over the picture's, from 0.5 to 2
    #[arg(long, value_name = "F", default_value = "1", value_parser = make_range_parser(0.5, 2.0), allow_hyphen_values = true)]
    scale: f64,
    /// Samples in a pixel
    #[arg(long, default_value = "4", value_parser = PossibleValuesParser::new(["1", "2", "4", "8"]).try_map(|n| n.parse::<u32>()))]
    msaa: u32,
    /// Turn temporal anti-aliasing off
    #[arg(long)]
    no_taa: bool,
    /// lit, albedo, normal, position, weight:TYPE, wireframe, lod, lights, bounds, slope, shadows or motion
    #[arg(long, value_name = "NAME", default_value = "lit")]
    view: ViewMode,

    /// The device to draw with, as `cuesta devices` lists it
    #[arg(long, value_name = "INDEX|NAME", help_heading = "Tools")]
    device: Option<String>,
    /// Run Vulkan's validation layer, and fail on any message
    #[arg(long, help_heading = "Tools")]
    validate: bool,
    /// Save a RenderDoc capture; in the window, the C key takes it
    #[arg(long, value_name = "FILE.rdc", value_parser = make_path_parser(&["rdc"]), help_heading = "Tools")]
    pub capture: Option<PathBuf>,
    /// The frame to capture; 0 shows generation and uploads [default: the last]
    #[arg(long, value_name = "N", requires = "capture", help_heading = "Tools")]
    pub capture_frame: Option<u32>,
}

impl DrawArgs {
    pub fn to_settings(&self) -> Settings {
        let defaults = Settings::default();
        Settings {
            size: self.size.unwrap_or(defaults.size),
            scale: self.scale as f32,
            msaa: self.msaa,
            taa: !self.no_taa,
            view: self.view.clone(),
            ..defaults
        }
    }

    /// Fails if `view` is the weight of a terrain type that `scene` does not have.
    pub fn check_view(view: &ViewMode, scene: &Scene) -> cuesta::Result<()> {
        if let ViewMode::Weight(name) = view { scene.surface.type_id(name).map(drop) } else { Ok(()) }
    }

    pub fn to_device_options(&self) -> DeviceOptions {
        DeviceOptions { device: self.device.clone(), validate: self.validate, renderdoc: self.capture.is_some() }
    }
}

fn parse_size(text: &str) -> Result<UVec2, &'static str> {
    let size = parse_numbers(text, &['x', 'X', '×']).map(UVec2::from_array);
    size.filter(|size| size.min_element() > 0).ok_or("give a width and a height, as in 1280x720")
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// A parser for an output path with one of `extensions`.
pub fn make_path_parser(extensions: &'static [&str]) -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(move |path| {
        match extensions.iter().any(|extension| has_extension(&path, extension)) {
            true => Ok(path),
            false => Err(format!("give a .{} file", extensions.join(" or ."))),
        }
    })
}

/// A parser for a number in `min..=max`. It rejects NaN.
pub fn make_range_parser(min: f64, max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| format!("give a number from {min} to {max}"))
    }
}
