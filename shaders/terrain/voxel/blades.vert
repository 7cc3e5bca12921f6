#version 460
#extension GL_EXT_scalar_block_layout : require

#include "view.glsl"
#include "terrain/voxel/blade.glsl"

layout(binding = AUTO, scalar) readonly buffer Corners { BladeCorner corners[]; };

layout(location = 0) centroid out vec3 lit;

void main() {
    lit = corners[gl_VertexIndex].color;
    gl_Position = camera.clip_from_world * vec4(corners[gl_VertexIndex].position, 1.0);
}
