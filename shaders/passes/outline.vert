#version 460
#extension GL_EXT_scalar_block_layout : require
// The twelve edges of each box, as 24 vertices.

#include "view.glsl"

struct Outline {
    vec3 aabb_min;
    vec3 aabb_max;
};

layout(binding = AUTO, scalar) readonly buffer Outlines { Outline outlines[]; };

void main() {
    // Bit 0 runs along the edge, bits 1 and 2 choose among the four parallel edges.
    ivec3 bits = ivec3(gl_VertexIndex) >> ivec3(0, 1, 2) & 1;
    int axis = gl_VertexIndex / 8;
    vec3 corner = axis == 0 ? bits : axis == 1 ? bits.zxy : bits.yzx;
    gl_Position = camera.clip_from_world
        * vec4(mix(outlines[gl_InstanceIndex].aabb_min, outlines[gl_InstanceIndex].aabb_max, corner), 1.0);
}
