#version 460
#extension GL_EXT_scalar_block_layout : require

#include "view.glsl"
#include "terrain/mesh/instances.glsl"

layout(location = 0) out vec4 previous_clip;
layout(location = 1) flat out uint recolored;

void main() {
    BlockInstance block = blocks[gl_InstanceIndex];
    gl_Position = camera.clip_from_world * transform_point(block.transform, get_cube_corner() * block.size);
    recolored = block.recolored;
    previous_clip = camera.previous_clip_from_world * transform_point(block.previous, get_cube_corner() * block.size);
}
