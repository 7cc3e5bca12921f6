//! Creates a voxel world, casts a ray into it, and queries the terrain types at the hit point.

use cuesta::glam::DVec3;
use cuesta::{DeviceOptions, Fractal, NoiseLayer, Renderer, Result, Scene, Settings, Shape, VoxelWorld};

fn main() -> Result<()> {
    let world = VoxelWorld {
        ground: 100.0,
        hills: vec![NoiseLayer::new(Fractal::new(300.0, 4), 30.0)],
        shapes: vec![Shape::sphere(DVec3::new(0.0, 100.0, -150.0), 25.0).carved()],
        ..VoxelWorld::default()
    };

    // Rays need no GPU.
    let Some(hit) = world.cast_ray(DVec3::new(0.0, 180.0, 0.0), DVec3::new(0.3, -0.5, -1.0), 1000.0) else {
        println!("the ray meets nothing");
        return Ok(());
    };
    println!("ground after {:.1} m, at {:.1}, facing {:.2}", hit.distance, hit.position, hit.normal);

    // The renderer's own shader evaluates the type weights, here with the meadow's masks.
    let scene = Scene { voxels: Some(world), ..Scene::meadow() };
    let mut renderer = Renderer::new(&DeviceOptions::default(), Settings::default())?;
    for (id, weight) in renderer.voxels_at(&scene, &[hit.position])?[0].types.iter() {
        println!("{:3.0}% {}", 100.0 * weight, scene.surface.types[usize::from(id)].name);
    }
    Ok(())
}
