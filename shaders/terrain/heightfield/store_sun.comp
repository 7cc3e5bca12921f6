#version 460
#extension GL_EXT_scalar_block_layout : require
// Interpolates the shadow heights of the two adjacent sweep lines into each texel of a clipmap level.

#include "terrain/heightfield/sun_lines.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) uniform sampler2D sweep_result;
layout(binding = AUTO, rgba16f) uniform image2DArray visibility_map;

layout(push_constant, scalar) uniform Params {
    ivec2 size;
    int layer;
} params;

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID.xy, params.layer);
    if (any(greaterThanEqual(texel.xy, params.size))) return;
    ivec2 sweep_texel = SWIZZLE_SWEEP_AXES(texel.xy);
    vec2 shadow = mix(texelFetch(sweep_result, sweep_texel + ivec2(0, 1), 0).xy,
                      texelFetch(sweep_result, sweep_texel, 0).xy,
                      fract(compute_line_shift(sweep_texel.x)));
    imageStore(visibility_map, texel, vec4(shadow, imageLoad(visibility_map, texel).zw));
}
