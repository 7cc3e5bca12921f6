#version 460
#extension GL_EXT_scalar_block_layout : require

#include "terrain/mesh/instances.glsl"

layout(push_constant, scalar) uniform Params { mat4 clip_from_world; } params;

void main() {
    BlockInstance block = blocks[gl_InstanceIndex];
    gl_Position = params.clip_from_world * transform_point(block.transform, get_cube_corner() * block.size);
}
