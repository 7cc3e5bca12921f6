// Per-chunk draw data, and the mesh pool that vertex pulling reads.
#ifndef VOXEL_DRAWN_GLSL
#define VOXEL_DRAWN_GLSL

#include "terrain/voxel/packing.glsl"

struct ChunkInstance {
    ivec3 origin; // Metres.
    uint level;
    uint first; // Its first vertex, and its first quad, in the pool.
    uint quads;
    ivec3 low; // AABB of its vertices, in metres.
    ivec3 high;
};

// VkDrawIndexedIndirectCommand.
struct DrawIndexedIndirectCommand {
    uint index_count;
    uint instance_count;
    uint first_index;
    uint vertex_offset;
    uint first_instance;
};

// For the shared index buffer, which has four distinct vertices per quad.
DrawIndexedIndirectCommand make_quad_draw_command(uint first, uint count, uint instance) {
    return DrawIndexedIndirectCommand(6u * count, uint(count > 0u), 0u, 4u * first, instance);
}

layout(binding = AUTO, scalar) readonly buffer Chunks { ChunkInstance chunks[]; };
layout(binding = AUTO, scalar) readonly buffer Vertices { uvec4 vertices[]; };
layout(binding = AUTO, scalar) readonly buffer Quads { PackedQuad quads[]; };

// Camera-relative position. The subtraction is in integers, so a vertex shared by chunks is bit-identical at any
// distance from the origin.
vec3 get_camera_relative_position(ChunkInstance chunk, uvec4 vertex, ivec3 eye_metres, vec3 eye_fraction) {
    ivec3 steps = (chunk.origin - eye_metres) * POSITION_STEPS + (unpack_vertex_position(vertex) << chunk.level);
    return vec3(steps) / POSITION_STEPS - eye_fraction;
}

#endif
