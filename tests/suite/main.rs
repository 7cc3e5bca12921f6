//! Every test that uses only the public API and the program, in one binary so that it links once.
mod antialiasing;
mod background;
mod default_camera;
mod drapes;
mod elevation;
mod exhibit;
mod export;
mod harness;
mod lamps;
mod landscape;
mod layering;
mod materials;
mod outputs;
mod post;
mod program;
mod queries;
mod saving;
mod scene_files;
mod shaders;
mod sky;
mod soak;
mod texture_sets;
mod tile_cache;
mod voxels;
mod water;
#[cfg(target_os = "linux")]
mod window;
