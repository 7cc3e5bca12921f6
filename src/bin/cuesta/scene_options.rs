//! The SCENE argument, and the options that change what is in it.

use std::path::{Path, PathBuf};

use cuesta::glam::{DVec3, Vec3};
use cuesta::{Cache, Error, InputFiles, LoadedScene, MAX_LIGHTS, Result, Scene, SceneFile, Style, Sun, Water, exhibit};
use indicatif::ProgressBar;

use crate::draw_options::make_range_parser;
use crate::look_options::LookArgs;
use crate::read_options::{ReadArgs, make_choice_parser, parse_numbers};

const STYLES: &[(&str, Style)] =
    &[("auto", Style::Auto), ("temperate", Style::Temperate), ("arid", Style::Arid), ("map", Style::Map)];

#[derive(clap::Args, Clone, Default)]
pub struct SceneArgs {
    /// exhibit, mountains, meadow, preview, one or more elevation files, or a .toml scene file
    #[arg(value_name = "SCENE", required = true)]
    pub scene: Vec<PathBuf>,

    /// Where the camera is, in metres: X east, Y up, north is -Z
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true, help_heading = "Camera")]
    eye: Option<DVec3>,
    /// What it looks at
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true, help_heading = "Camera")]
    target: Option<DVec3>,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", value_parser = make_range_parser(0.1, 170.0), allow_hyphen_values = true, help_heading = "Camera")]
    fov: Option<f64>,

    /// Metres of lift in the exhibit, clamped to 2; on a landscape, the exaggeration
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.0, 1000.0), allow_hyphen_values = true, help_heading = "Scene")]
    height_scale: Option<f64>,
    /// Metres by which a relief's flat bounds are grown for culling
    #[arg(long, value_name = "M", value_parser = make_range_parser(0.0, 1e6), allow_hyphen_values = true, help_heading = "Scene")]
    cull_margin: Option<f64>,
    /// How many lamps the exhibit has
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=MAX_LIGHTS as i64), help_heading = "Scene")]
    lights: Option<u32>,
    /// Degrees clockwise from north, and above the horizon
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = parse_sun_direction, allow_hyphen_values = true, help_heading = "Scene")]
    sun: Option<Vec3>,

    /// Draw water up to this height
    #[arg(long, value_name = "LEVEL", value_parser = make_range_parser(-1e7, 1e7), allow_hyphen_values = true, help_heading = "Scene")]
    water: Option<f64>,
    /// Show only this type or material of the scene, on a ball, a slope and level ground
    #[arg(long, value_name = "NAME", help_heading = "Scene")]
    preview: Option<String>,

    /// How far the drawn ground may be from the samples; 0 draws every one [default: 2]
    #[arg(long, value_name = "PX", value_parser = make_range_parser(0.0, 1000.0), allow_hyphen_values = true, help_heading = "Landscape")]
    pixel_error: Option<f64>,
    /// What covers the ground; map is colours by height, with contours [default: auto]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = make_choice_parser(STYLES), help_heading = "Landscape")]
    style: Option<Style>,
    /// An image to drape: at its georeferenced position, or else over the whole map, north up
    #[arg(long, value_name = "IMAGE", conflicts_with = "style", help_heading = "Landscape")]
    texture: Option<PathBuf>,

    #[command(flatten)]
    look: LookArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl SceneArgs {
    pub fn from_paths(scene: Vec<PathBuf>) -> Self {
        Self { scene, ..Self::default() }
    }

    pub fn overrides_surface(&self) -> bool {
        self.texture.is_some() || self.style.is_some()
    }

    /// Opens the scene and applies the options to it. It first checks `outputs`, the files that the command will write.
    pub fn load_scene(&self, outputs: &[&Path]) -> Result<Scene> {
        let (inputs, file) = self.parse_scene();
        let file = file?;
        outputs.iter().try_for_each(|path| inputs.check_output(path))?;
        // Drawn only on a terminal, and only once there is progress to show.
        let progress_bar = ProgressBar::new(1000).with_finish(indicatif::ProgressFinish::AndClear);
        progress_bar.set_style(
            indicatif::ProgressStyle::with_template("reading {wide_bar} {percent}%").expect("it is well formed"),
        );
        Ok(self.load_with_progress(file, &|fraction| progress_bar.set_position((fraction * 1000.0) as u64))?.scene)
    }

    /// The scene's input files, as far as they are known, and the scene file to load. The exhibit has none.
    pub fn parse_scene(&self) -> (InputFiles, Result<Option<SceneFile>>) {
        let (mut inputs, file) = (InputFiles::default(), self.open_scene_file());
        match &file {
            Ok(file) => file.iter().for_each(|file| inputs = file.list_input_files()),
            Err(_) => self.scene.iter().for_each(|path| inputs.add_file(path)),
        }
        (inputs, file)
    }

    /// Loads what `parse_scene` returned, and calls `progress` with the fraction that has been read.
    pub fn load_with_progress(&self, file: Option<SceneFile>, progress: &dyn Fn(f64)) -> Result<LoadedScene> {
        let mut loaded = match file {
            Some(file) => file.load(&Cache::default(), progress)?,
            None => LoadedScene { scene: exhibit::scene(), ..LoadedScene::default() },
        };
        loaded.notes.iter().for_each(|note| log::info!("{note}"));
        self.apply_to_scene(&mut loaded.scene)?;
        self.warn_unused_options(&loaded);
        loaded.source.take_if(|_| self.preview.is_some()); // A preview is not the scene that its file describes.
        Ok(loaded)
    }

    fn apply_to_scene(&self, scene: &mut Scene) -> Result<()> {
        if let Some(name) = &self.preview {
            *scene = scene.preview(name)?;
        }
        if let Some(landscape) = &mut scene.landscape {
            landscape.pixel_error = self.pixel_error.map_or(landscape.pixel_error, |pixels| pixels as f32);
        } else if self.overrides_surface() {
            return Err(Error::Invalid("--texture and --style are for landscapes, and this scene has none".into()));
        }
        if let Some(level) = self.water {
            scene.water = Some(Water { level, ..scene.water.unwrap_or_default() });
        }
        let camera = &mut scene.camera;
        (camera.eye, camera.target) = (self.eye.unwrap_or(camera.eye), self.target.unwrap_or(camera.target));
        camera.fov = self.fov.unwrap_or(camera.fov);
        scene.sun.direction = self.sun.unwrap_or(scene.sun.direction);
        if let Some(scale) = self.height_scale {
            set_height_scale(scene, scale);
        }
        if let Some(margin) = self.cull_margin {
            scene.reliefs.iter_mut().for_each(|relief| relief.cull_margin = Some(margin as f32));
        }
        if let Some(count) = self.lights {
            scene.lights = exhibit::lamps(count as usize);
        }
        self.look.apply_to_scene(scene)?;
        scene.validate()
    }

    fn warn_unused_options(&self, LoadedScene { scene, files, .. }: &LoadedScene) {
        let (no_landscape, no_reliefs) = (scene.landscape.is_none(), scene.reliefs.is_empty());
        let has_read_options = self.read.merge_with(Default::default()) != Default::default();
        let warnings = [
            (self.pixel_error.is_some() && no_landscape, "--pixel-error", "landscape"),
            (self.height_scale.is_some() && no_landscape && no_reliefs, "--height-scale", "landscape or relief"),
            (self.cull_margin.is_some() && no_reliefs, "--cull-margin", "relief"),
            (
                has_read_options && (no_landscape || files.is_empty()),
                "--spacing, or another option for reading,",
                "elevation file",
            ),
        ];
        for (_, option, subject) in warnings.into_iter().filter(|(is_unused, ..)| *is_unused) {
            log::warn!("{option} has no effect, since this scene has no {subject}");
        }
    }

    fn open_scene_file(&self) -> Result<Option<SceneFile>> {
        let is_toml = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        let mut file = match &self.scene[..] {
            [name] if name == "exhibit" => return Ok(None),
            [name] if SceneFile::BUILTIN.iter().any(|builtin| name == *builtin) => {
                SceneFile::builtin(&name.to_string_lossy())?
            }
            [name] if name.extension().is_none() && !name.exists() => {
                let cause =
                    format!("no such file, and not a built-in scene (exhibit, {})", SceneFile::BUILTIN.join(", "));
                return Err(Error::File { path: name.clone(), cause });
            }
            [path] if is_toml(path) => SceneFile::open(path)?,
            paths => match paths.iter().find(|path| is_toml(path)) {
                Some(path) => {
                    return Err(Error::File { path: path.clone(), cause: "give a scene file on its own".into() });
                }
                None => SceneFile::for_elevation(paths),
            },
        };
        file.read = self.read.merge_with(file.read);
        file.height_scale = self.height_scale.or(file.height_scale);
        (file.style, file.texture) = (self.style, self.texture.clone());
        Ok(Some(file))
    }
}

/// Logs a warning if the camera is under the ground, and returns it.
pub fn warn_if_camera_underground(scene: &Scene) -> Option<String> {
    let (ground_y, eye_y) = (scene.find_ground_above_camera()?, scene.camera.eye.y);
    let warning =
        format!("the eye at y = {eye_y:.2} is under the ground, which is at y = {ground_y:.2} there: raise it");
    log::warn!("{warning}");
    Some(warning)
}

/// The height scale of the scene's heightfield, or else of its first relief material.
pub fn get_height_scale(scene: &Scene) -> Option<f64> {
    let relief_scale = scene.materials.first().map(|material| material.height_scale.into());
    scene.landscape.as_ref().map(|landscape| landscape.height_scale).or(relief_scale)
}

pub fn set_height_scale(scene: &mut Scene, scale: f64) {
    match &mut scene.landscape {
        Some(landscape) => landscape.height_scale = scale,
        None => exhibit::set_height_scale(scene, scale as f32),
    }
}

fn parse_point(text: &str) -> Result<DVec3, &'static str> {
    parse_numbers(text, &[','])
        .map(DVec3::from_array)
        .filter(|point| point.is_finite())
        .ok_or("give three numbers, as in -4,3,3")
}

fn parse_sun_direction(text: &str) -> Result<Vec3, &'static str> {
    let angles = parse_numbers(text, &[','])
        .filter(|&[azimuth, elevation]: &[f32; 2]| azimuth.is_finite() && elevation.abs() <= 90.0);
    angles
        .map(|[azimuth, elevation]| Sun::direction_at(azimuth, elevation))
        .ok_or("give an azimuth and an elevation from -90 to 90, as in 240,20")
}
