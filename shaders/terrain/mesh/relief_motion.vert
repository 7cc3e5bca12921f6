#version 460
#extension GL_EXT_scalar_block_layout : require

#include "terrain/mesh/cube.glsl"
#include "terrain/mesh/relief_motion.glsl"

void main() {
    vec3 size = params.sizes[0];
    float margin = compute_position_error(length(params.transforms[0].position) + length(size));
    // Inverted winding, so that the box is still rasterized when the camera is inside it.
    vec3 corner = vec3(0.0, 0.5 * size.y, 0.0) - get_cube_corner() * (size + 2.0 * margin);
    gl_Position = camera.clip_from_world * transform_point(params.transforms[0], corner);
}
