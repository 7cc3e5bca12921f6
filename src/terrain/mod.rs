//! Everything that has triangles: meshes, and either a heightfield or voxels. [`Terrain`] draws them as one.

mod grid;
mod heightfield;
pub mod materials;
mod mesh;
mod skirt;
pub mod voxel;

use glam::{Mat4, UVec2, Vec3};

use self::grid::Grid;
use self::heightfield::Heightfield;
use self::materials::Materials;
use self::mesh::Meshes;
use self::skirt::BoundarySkirt;
use self::voxel::{ShadingInputs, Voxels};
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Commands, Format, Image, ImageDesc, Pass, Sampler};
use crate::passes::outline;
use crate::passes::shadows::{Cascade, Casters};
use crate::scene::Scene;
use crate::scene::bounds::{Bounds, Frustum};
use crate::settings::ViewMode;
use crate::shaders::lighting;
use crate::shaders::terrain::heightfield::visibility;

/// A scene has at most one kind of ground.
pub enum Ground {
    Heightfield(Box<Heightfield>),
    Voxels(Box<Voxels>),
}

pub struct Terrain {
    ground: Option<Ground>,
    pub meshes: Meshes,
    /// Of the ground.
    pub materials: Option<Materials>,
    skirt: Option<BoundarySkirt>,
    grid: Grid,
    /// Fills the bindings of `visibility.glsl` in a scene with no heightfield.
    placeholder_array: Image,
}

/// Changes to the terrain since the previous frame.
pub struct TerrainChanges {
    /// Whether the shadow casters changed.
    pub casters_changed: bool,
    /// Whether any drawn geometry changed.
    pub changed: bool,
    /// Whether more is being streamed.
    pub is_streaming: bool,
    /// Maps camera-relative heightfield positions to their positions in the previous frame.
    pub previous_from_ground: Mat4,
}

impl Terrain {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        let desc = ImageDesc::new(Format::R8G8B8A8_UNORM, UVec2::ONE).with_array_layers(1);
        let placeholder_array = Image::new(&cmd.device, "no heightfield", desc)?;
        cmd.clear_image(&placeholder_array, [0.0; 4], AccessState::FRAGMENT_READ | AccessState::COMPUTE_READ);
        Ok(Self {
            ground: None,
            meshes: Meshes::default(),
            materials: None,
            skirt: None,
            grid: Grid::new(cmd)?,
            placeholder_array,
        })
    }

    /// All of a frame that may read the disk, submit or wait: creating resources for a new scene, selecting the level
    /// of detail, and streaming what the frame cannot do without.
    pub fn prepare_frame(&mut self, cmd: &mut Commands, view: &View, scene: &Scene, previous: &Scene) -> Result<()> {
        let (heightfield, voxels) = match self.ground.take() {
            Some(Ground::Heightfield(heightfield)) if scene.landscape.is_some() => (Some(heightfield), None),
            Some(Ground::Voxels(voxels)) if scene.voxels.is_some() => (None, Some(voxels)),
            _ => (None, None),
        };
        if let Some(landscape) = &scene.landscape {
            let height_range = landscape.heightmap.range().unwrap_or_default();
            let materials = Materials::update_slot(&mut self.materials, cmd, &scene.surface, height_range)?;
            self.ground =
                Some(Ground::Heightfield(Heightfield::prepare_frame(heightfield, cmd, view, scene, materials)?));
        } else if let Some(world) = &scene.voxels {
            let materials = Materials::update_slot(&mut self.materials, cmd, &scene.surface, world.vertical_bounds())?;
            self.ground = Some(Ground::Voxels(Voxels::prepare_frame(voxels, cmd, view, world, materials)?));
        }
        BoundarySkirt::update_outline(&mut self.skirt, cmd, scene.landscape.as_ref())?;
        self.meshes.update_items(cmd, view, scene, previous)
    }

    fn get_ground(&self) -> Option<(&Ground, &Materials)> {
        self.ground.as_ref().zip(self.materials.as_ref())
    }

    pub fn get_ground_mut(&mut self) -> Option<(&mut Ground, &Materials)> {
        self.ground.as_mut().zip(self.materials.as_ref())
    }

    pub fn get_voxels(&self) -> Option<&Voxels> {
        if let Some(Ground::Voxels(voxels)) = &self.ground { Some(voxels) } else { None }
    }

    /// The heightfield's shadows, for every shader. Call it after the ground's compute passes.
    pub fn publish_visibility(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        scene: &Scene,
    ) -> Result<visibility::Bindings> {
        if let Some(Ground::Heightfield(heightfield)) = &mut self.ground {
            return heightfield.publish_results(cmd, view, scene);
        }
        let image = self.placeholder_array.as_sampled(Sampler::Nearest);
        Ok(visibility::Bindings {
            visibility_windows: cmd.upload(&[])?,
            visibility_map: image,
            visibility_heights: image,
            has_heightfield: false,
        })
    }

    /// Call it after the ground's compute passes.
    pub fn find_changes(&self, view: &View, scene: &Scene, previous: &Scene) -> TerrainChanges {
        let list_ground_kinds = |scene: &Scene| (scene.landscape.is_some(), scene.voxels.is_some());
        let casters_changed = self.meshes.changed
            || self.get_voxels().is_some_and(|voxels| voxels.changed)
            || list_ground_kinds(scene) != list_ground_kinds(previous);
        TerrainChanges {
            casters_changed,
            changed: casters_changed
                || matches!(&self.ground, Some(Ground::Heightfield(heightfield)) if heightfield.is_changing),
            is_streaming: self.get_voxels().is_some_and(|voxels| voxels.is_streaming),
            previous_from_ground: heightfield::compute_previous_from_ground(view, scene, previous),
        }
    }

    /// The AABBs of the shadow casters that intersect `frustum`. A heightfield uses its shadow clipmap instead.
    fn list_casters<'a>(&'a self, frustum: &'a Frustum) -> impl Iterator<Item = Bounds> {
        self.meshes
            .iter_bounds(frustum)
            .chain(self.get_voxels().into_iter().flat_map(|voxels| voxels.iter_bounds(frustum)))
    }

    /// What the shadow cascades are fitted to.
    pub fn describe_casters(
        &self,
        view: &View,
        scene: &Scene,
        changes: &TerrainChanges,
    ) -> Casters<impl Fn(&Frustum) -> bool> {
        Casters {
            exist: scene.voxels.is_some() || !scene.reliefs.is_empty() || !scene.blocks.is_empty(),
            have_changed: changes.casters_changed,
            max_depth: self
                .meshes
                .compute_max_depth(view)
                .max(scene.voxels.as_ref().map_or(0.0, |world| world.view_distance.into())),
            intersect_frustum: |frustum: &Frustum| self.list_casters(frustum).next().is_some(),
        }
    }

    /// The mean color of a heightfield's first type.
    pub fn get_ground_color(&self) -> Option<Vec3> {
        self.get_ground().filter(|(ground, _)| matches!(ground, Ground::Heightfield(_)))?.1.first_color
    }

    pub fn draw_depth(&self, pass: &mut Pass, view: &View, cascade: &Cascade) -> Result<()> {
        self.meshes.draw_depth(pass, &self.grid, cascade)?;
        self.get_voxels().map_or(Ok(()), |voxels| voxels.draw_depth(pass, view, cascade))
    }

    /// The forward pass. Returns the number of triangles.
    pub fn draw_opaque(
        &self,
        pass: &mut Pass,
        view: &View,
        scene: &Scene,
        lighting: lighting::Bindings,
    ) -> Result<u64> {
        let mut triangle_count = self.meshes.draw_opaque(pass, &self.grid, view, lighting)?;
        triangle_count += match self.get_ground() {
            Some((Ground::Heightfield(heightfield), materials)) => {
                heightfield.draw_opaque(pass, &self.grid, view, lighting, materials)?
            }
            Some((Ground::Voxels(voxels), materials)) => voxels.draw_opaque(
                pass,
                view,
                ShadingInputs { lighting, materials },
                view.mode.get_displayed_type_id(&scene.surface)?,
            )?,
            None => 0,
        };
        if let Some((skirt, landscape)) = self.skirt.as_ref().zip(scene.landscape.as_ref()) {
            skirt.draw_skirt(pass, view, landscape, scene.water, lighting)?;
        }
        if view.mode == ViewMode::Bounds {
            outline::draw_aabbs(pass, view, self.list_casters(&view.culling.frustum))?;
        }
        Ok(triangle_count)
    }
}
