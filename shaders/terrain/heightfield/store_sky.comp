#version 460
#extension GL_EXT_scalar_block_layout : require
// Converts the horizon sums to ambient occlusion, and computes curvature (concavity) for the material masks.

#include "terrain/heightfield/horizon_directions.glsl"
#include "terrain/heightfield/window.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO, scalar) readonly buffer OcclusionSums { uint occlusion_sums[]; };
layout(binding = AUTO, rgba16f) writeonly uniform image2DArray visibility_map;

layout(push_constant, scalar) uniform Params {
    int curvature_radius;      // Texels.
    float curvature_per_metre; // Curvature per metre of the ring's mean height above its center.
} params;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, window.size))) return;
    ivec2 low = max(texel - 1, 0), high = min(texel + 1, window.size - 1);
    vec2 height_delta = vec2(fetch_level_height(ivec2(high.x, texel.y)) - fetch_level_height(ivec2(low.x, texel.y)),
                             fetch_level_height(ivec2(texel.x, high.y)) - fetch_level_height(ivec2(texel.x, low.y)));
    vec2 slope = height_delta / (vec2(high - low) * window.spacing);

    // Subtract the tangent plane's own occlusion, which lighting already includes through the normal.
    float occlusion_sum = float(occlusion_sums[texel.y * window.size.x + texel.x]) / SKY_FIXED_POINT;
    float ring_height_sum = 0.0;
    ivec2 radius = min(ivec2(params.curvature_radius), min(texel, window.size - 1 - texel));
    for (uint index = 0; index < DIRECTION_COUNT; index++) {
        occlusion_sum -= compute_horizon_occlusion(dot(slope,
                                                       normalize(vec2(SWEEP_DIRECTIONS[index]) * window.spacing)));
        ring_height_sum += fetch_level_height(texel + SWEEP_DIRECTIONS[index] * radius);
    }
    float sky = clamp(1.0 - occlusion_sum / DIRECTION_COUNT, 0.0, 1.0);
    float curvature =
        clamp((ring_height_sum / DIRECTION_COUNT - fetch_level_height(texel)) * params.curvature_per_metre, -1.0, 1.0);
    imageStore(visibility_map, ivec3(texel, window.layer), vec4(0.0, 0.0, sky, curvature));
}
