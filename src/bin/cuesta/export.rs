//! `cuesta export`: terrain as a mesh for other programs.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cuesta::glam::{DVec3, Vec3Swizzles};
use cuesta::{
    DeviceOptions, Error, ExportMesh, Landscape, MeshFormat, Renderer, Result, Scene, Settings, Simplification,
    VoxelWorld,
};

use crate::draw_options::make_range_parser;
use crate::read_options::parse_numbers;
use crate::scene_options::SceneArgs;

/// Half extent, in metres, of the default voxel region around the camera's target.
const DEFAULT_HALF_EXTENT: f64 = 64.0;

/// Write a landscape or a voxel region as a mesh
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cuesta export N44W072.hgt --max-error 5 -o mountains.glb
  cuesta export fuji.png --encoding mapbox --spacing 62 --height-scale 1.5 --z-up -o print.stl
  cuesta export meadow --region -100,40,-100,100,200,100 -o cliffs.obj")]
pub struct Args {
    /// A .glb with normals and colour, an .obj with normals, or an .stl of a closed solid
    #[arg(short, long, value_name = "FILE", value_parser = parse_output_path)]
    output: PathBuf,
    /// How far a landscape's mesh may lie above or below any sample [default: 1/500 of the region's relief, or
    /// more if that takes over 2 million triangles]
    #[arg(long, value_name = "METRES", value_parser = make_range_parser(0.0, 1e9), allow_hyphen_values = true)]
    max_error: Option<f64>,
    /// Two opposite corners of the box to export; a landscape is cut in X and Z only [default: the whole landscape,
    /// or 128 m of voxels round the camera's target]
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = parse_region, allow_hyphen_values = true)]
    region: Option<[DVec3; 2]>,
    /// The side of a voxel cell
    #[arg(long, value_name = "METRES", default_value = "1")]
    #[arg(value_parser = PossibleValuesParser::new(["1", "2", "4", "8", "16", "32"]).try_map(|n| n.parse::<u32>()))]
    cell: u32,
    /// The longer side of the colour baked for a landscape's .glb; 0 bakes none, and needs no GPU [default: twice
    /// the samples, from 256 to 2048]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(..=8192))]
    color_size: Option<u32>,
    /// Make Z up and Y north, as slicers and CAD programs expect
    #[arg(long)]
    z_up: bool,
    /// The device that bakes colour and meshes voxels, as `cuesta devices` lists it
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Run Vulkan's validation layer, and fail on any message
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    scene: SceneArgs,
}

pub fn run_command(args: &Args) -> Result<()> {
    let scene = args.scene.load_scene(&[&args.output])?;
    args.warn_unused_options(&scene)?;
    let mut mesh = match (&scene.landscape, &scene.voxels) {
        (Some(landscape), _) => args.build_heightfield_mesh(&scene, landscape)?,
        (_, Some(world)) => args.build_voxel_mesh(&scene, world)?,
        (None, None) => {
            let cause = "it has no landscape or voxels to export: name an elevation file, mountains or meadow".into();
            return Err(Error::File { path: args.scene.scene[0].clone(), cause });
        }
    };
    if args.z_up {
        mesh.turn_z_up();
    }
    mesh.save(&args.output)?;
    log::info!("wrote {} triangles to {}", mesh.triangles.len(), args.output.display());
    Ok(())
}

impl Args {
    fn warn_unused_options(&self, scene: &Scene) -> Result<()> {
        let (is_voxels, is_glb) = (scene.voxels.is_some(), MeshFormat::of(&self.output)? == MeshFormat::Glb);
        let warnings = [
            (
                is_voxels && self.max_error.is_some(),
                "voxels are not simplified, so --max-error has no effect: use --cell",
            ),
            (!is_voxels && self.cell != 1, "a landscape has no voxels, so --cell has no effect: use --max-error"),
            (
                (is_voxels || !is_glb) && self.color_size.is_some(),
                "--color-size has no effect but on a landscape's .glb",
            ),
            (
                !is_glb && self.scene.overrides_surface(),
                "only a .glb has colour, so --style and --texture have no effect",
            ),
            (scene.water.is_some(), "water is not exported"),
        ];
        warnings.into_iter().filter(|(is_unused, _)| *is_unused).for_each(|(_, note)| log::warn!("{note}"));
        Ok(())
    }

    fn build_heightfield_mesh(&self, scene: &Scene, landscape: &Landscape) -> Result<ExportMesh> {
        let format = MeshFormat::of(&self.output)?;
        let texture_size = self.color_size.unwrap_or((2 * landscape.heightmap.size().max_element()).clamp(256, 2048));
        // Created before simplification, so that a missing driver fails early.
        let renderer = (format == MeshFormat::Glb && texture_size > 0).then(|| self.create_renderer()).transpose();
        let renderer =
            renderer.map_err(|e| Error::Unsupported(format!("{e}; or pass --color-size 0, which needs no GPU")))?;

        let region = self.region.map(|corners| corners.map(|corner| corner.xz()));
        let max_error = match self.max_error {
            Some(metres) => metres,
            None => Simplification::choose_max_error(landscape, region)
                .inspect(|&metres| log::info!("chose --max-error {}", metres as f32))?,
        };
        let simplification = Simplification { max_error, solid: format == MeshFormat::Stl, region };
        let mut mesh = ExportMesh::from_landscape(landscape, &simplification)?;
        if let Some(mut renderer) = renderer {
            renderer.bake_landscape_color(scene, &mut mesh, texture_size)?;
        }
        Ok(mesh)
    }

    fn build_voxel_mesh(&self, scene: &Scene, world: &VoxelWorld) -> Result<ExportMesh> {
        let region = self.region.unwrap_or_else(|| {
            let ([min_y, max_y], center) = (world.vertical_bounds().map(f64::from), scene.camera.target.round());
            let get_corner = |y: f64, offset: f64| (center.with_y(y.round()) + offset).round();
            let [a, b] = [get_corner(min_y, -DEFAULT_HALF_EXTENT), get_corner(max_y, DEFAULT_HALF_EXTENT)];
            log::info!("chose --region {},{},{},{},{},{}", a.x, a.y, a.z, b.x, b.y, b.z);
            [a, b]
        });
        ExportMesh::from_voxels(
            self.create_renderer()?.voxel_region_mesh(scene, region, self.cell.ilog2())?,
            &scene.surface,
        )
    }

    fn create_renderer(&self) -> Result<Renderer> {
        Renderer::new(
            &DeviceOptions { device: self.device.clone(), validate: self.validate, renderdoc: false },
            Settings::default(),
        )
    }
}

fn parse_output_path(text: &str) -> Result<PathBuf, &'static str> {
    MeshFormat::of(text.as_ref()).map(|_| text.into()).map_err(|_| "give a .glb, .obj or .stl file")
}

fn parse_region(text: &str) -> Result<[DVec3; 2], &'static str> {
    let corners =
        parse_numbers(text, &[',']).map(|[x0, y0, z0, x1, y1, z1]| [[x0, y0, z0], [x1, y1, z1]].map(DVec3::from));
    corners.filter(|[a, b]| (a - b).is_finite()).ok_or("give six numbers, as in -64,40,-64,64,200,64")
}
