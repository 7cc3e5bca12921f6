#version 460
#extension GL_EXT_scalar_block_layout : require

#include "terrain/mesh/displace.glsl"

layout(push_constant, scalar) uniform Params {
    mat4 clip_from_world;
    RigidTransform transform;
    vec2 size;
    float height_scale;
    uint cells;
} params;

void main() {
    vec2 uv = get_vertex_uv(params.cells);
    gl_Position = params.clip_from_world
        * transform_point(params.transform, displace_vertex(uv, params.size, sample_height(uv) * params.height_scale));
}
