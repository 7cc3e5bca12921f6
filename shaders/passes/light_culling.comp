#version 460
#extension GL_EXT_scalar_block_layout : require
// Tiled light culling. One thread tests 32 lights against one tile and writes one word of its bit mask, which cannot
// overflow.

#include "view.glsl"
#include "lib/light.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO, scalar) readonly buffer Lights { PunctualLight lights[]; };
layout(binding = AUTO, scalar) writeonly buffer Masks { uint masks[]; };
layout(push_constant, scalar) uniform Params { LightGrid grid; uint count; } params;

void main() {
    uvec2 tile = gl_GlobalInvocationID.xy;
    uint word = gl_GlobalInvocationID.z;
    if (any(greaterThanEqual(tile, params.grid.tile_count))) return;

    // Bounding cone of the tile. A sphere-cone test has far fewer false positives than four plane tests.
    vec3 axis = normalize(compute_view_ray((vec2(tile) + 0.5) * LIGHT_TILE_SIZE));
    float sine = 0.0;
    for (uint corner = 0; corner < 4; corner++) {
        vec3 ray = normalize(compute_view_ray(vec2(tile + uvec2(corner & 1, corner >> 1)) * LIGHT_TILE_SIZE));
        // A tile of a tiny, wide image can span more than a right angle.
        sine = max(sine, dot(axis, ray) > 0.0 ? length(cross(axis, ray)) : 2.0);
    }
    float cosine = sqrt(max(1.0 - sine * sine, 0.0));

    uint mask = 0;
    for (uint index = 32 * word; index < min(32 * word + 32, params.count); index++) {
        vec3 center = lights[index].position;
        float outside = length(cross(axis, center)) * cosine - dot(axis, center) * sine;
        if (sine > 1.0 || outside < inversesqrt(lights[index].inverse_range_squared)) mask |= 1u << (index % 32);
    }
    masks[(tile.y * params.grid.tile_count.x + tile.x) * params.grid.word_count + word] = mask;
}
