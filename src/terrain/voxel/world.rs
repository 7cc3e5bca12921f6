//! A [`VoxelWorld`] as shaders/terrain/voxel/sdf.glsl reads it.

use glam::DVec3;

use crate::scene::voxel::field::{CAVE_CLOSURE, Stream};
use crate::scene::voxel::{Fractal, NoiseLayer, Places, Shape, VoxelWorld};
use crate::shaders::terrain::voxel::sdf::{SHAPE_INTERSECT, SHAPE_SUBTRACT, SHAPE_UNION};
use crate::shaders::{SdfFbm, SdfLayer, SdfShape, SdfWorld, VoxelPoint};

/// If `crop` is set, the SDF is intersected with it.
pub fn pack_world(world: &VoxelWorld, crop: Option<Shape>) -> SdfWorld {
    let pack_noise_layer = |from: &NoiseLayer, seed| pack_layer(&from.noise, seed, from.amplitude, 0.0, from.places);
    let mut packed = SdfWorld { ground: world.ground, hill_count: world.hills.len() as u32, ..Default::default() };
    for (index, hills) in world.hills.iter().enumerate() {
        packed.hills[index] = pack_noise_layer(hills, world.get_layer_seed(Stream::Hills, index));
    }
    if let Some(cliffs) = &world.cliffs {
        let seed = world.get_layer_seed(Stream::Cliffs, 0);
        packed.cliffs = pack_layer(&cliffs.noise, seed, cliffs.height, cliffs.threshold, cliffs.places);
        packed.overhangs = pack_fbm(&cliffs.overhang_noise, world.get_layer_seed(Stream::Overhangs, 0));
        packed.cliff_softness = cliffs.convert_to_noise_units(0.5 * cliffs.width);
        packed.cliff_overhang = cliffs.convert_to_noise_units(cliffs.overhang);
    }
    if let Some(lumps) = &world.lumps {
        packed.noise_3d = pack_noise_layer(lumps, world.get_layer_seed(Stream::Lumps, 0));
    }
    if let Some(caves) = &world.caves {
        let seed = world.get_layer_seed(Stream::Caves, 0);
        packed.caves = pack_layer(&caves.noise, seed, caves.amplitude, caves.threshold, caves.places);
        (packed.cave_depth, packed.cave_height) = (caves.depth, caves.height);
        (packed.cave_rounding, packed.cave_closure) = (caves.rounding, CAVE_CLOSURE);
    }
    let shapes = world.shapes.iter().map(|&shape| (shape, if shape.carve { SHAPE_SUBTRACT } else { SHAPE_UNION }));
    for (index, (shape, effect)) in shapes.chain(crop.map(|shape| (shape, SHAPE_INTERSECT))).enumerate() {
        let VoxelPoint { metres, offset } = pack_point(shape.centre);
        packed.shapes[index] =
            SdfShape { metres, offset, half_size: 0.5 * shape.size, radius: shape.get_outer_radius(), effect };
        packed.shape_count += 1;
    }
    packed
}

pub fn pack_point(position: DVec3) -> VoxelPoint {
    VoxelPoint { metres: position.floor().as_ivec3(), offset: (position - position.floor()).as_vec3() }
}

fn pack_fbm(noise: &Fractal, seed: u32) -> SdfFbm {
    let Fractal { wavelength, octaves, gain, lacunarity, squash } = *noise;
    let (frequency, weight) = (1.0 / wavelength, noise.compute_first_octave_weight());
    SdfFbm { frequency, weight, gain, lacunarity, octaves, seed, vertical_scale: squash as i32 }
}

fn pack_layer(noise: &Fractal, seed: u32, amplitude: f32, threshold: f32, places: Option<Places>) -> SdfLayer {
    let [region_frequency, region_threshold, region_softness] =
        places.map_or([0.0; 3], |places| [1.0 / places.wavelength, places.threshold, places.softness]);
    SdfLayer { noise: pack_fbm(noise, seed), amplitude, threshold, region_frequency, region_threshold, region_softness }
}
