#version 460
#extension GL_EXT_scalar_block_layout : require

#include "view.glsl"
#include "terrain/mesh/displace.glsl"
#include "terrain/mesh/relief.glsl"

layout(location = 0) centroid out vec3 position;
layout(location = 1) centroid out vec3 normal;
layout(location = 2) centroid out vec4 ground; // UV, altitude and slope.

void main() {
    // Front-to-back order for early-Z: cells start in the north-west, and a 180-degree rotation gives the same
    // triangles starting in the south-east.
    vec3 eye = inverse_transform_point(params.transform, vec3(0.0));
    vec2 uv = get_vertex_uv(params.cells);
    if (eye.z + 0.5 * eye.x > 0.0) uv = 1.0 - uv;
    float altitude = sample_height(uv);
    vec3 local_normal = compute_displaced_normal(uv, params.size, material.height_scale);
    vec4 world = transform_point(params.transform, displace_vertex(uv, params.size, altitude * material.height_scale));

    position = world.xyz;
    normal = rotate_vector(params.transform, local_normal);
    ground = vec4(uv, altitude, 1.0 - local_normal.y);
    gl_Position = camera.clip_from_world * world;
}
