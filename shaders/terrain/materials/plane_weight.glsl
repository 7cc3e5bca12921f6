// The unnormalized triplanar weight of one plane. `cosine` is the absolute component of the normal along the plane's
// axis, and `max_cosine` the largest of the three. 0.7 is tan(35 degrees): on gentler slopes one plane has all weight.
//
// This expression is both GLSL and Rust: triplanar.glsl and src/formats/export/voxels.rs include it.
max(cosine - 0.7 * max_cosine, 0.0) * max(cosine - 0.7 * max_cosine, 0.0)
