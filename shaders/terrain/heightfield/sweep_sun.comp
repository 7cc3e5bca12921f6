#version 460
#extension GL_EXT_scalar_block_layout : require
// Shadow height sweep: each thread follows one line across a clipmap level. Per step, the shadow height becomes
// max(shadow height, terrain height) minus the ray's descent, so one pass finds shadows of any length. Two heights are
// tracked, for the top and the bottom of the sun's disc. The penumbra lies between them, and so widens with occluder
// distance.

#include "terrain/heightfield/window.glsl"
#include "terrain/heightfield/sun_lines.glsl"

layout(local_size_x = 32) in;

layout(binding = AUTO) uniform sampler2DArray visibility_map;
// By position along and line: the ground's height above the umbra, and the penumbra's height, in steps.
layout(binding = AUTO, rg16f) writeonly uniform image2D sweep_result;

// Shadow heights at boundary `texel`, sampled from the next coarser clipmap level.
vec2 sample_boundary_shadow_heights(vec2 texel) {
    vec2 coarse = lines.coarser_origin + 0.5 * clamp(texel, vec2(0.0), vec2(window.size - 1));
    ivec2 size = textureSize(visibility_map, 0).xy, cell = min(ivec2(coarse), size - 2);
    vec2 f = coarse - vec2(cell);
    int layer = window.layer + 1;
    float height =
        mix(mix(fetch_layer_height(cell, layer), fetch_layer_height(cell + ivec2(1, 0), layer), f.x),
            mix(fetch_layer_height(cell + ivec2(0, 1), layer), fetch_layer_height(cell + 1, layer), f.x), f.y);
    vec2 shadow =
        textureLod(visibility_map, vec3((coarse + 0.5) / vec2(size), layer), 0.0).xy * 2.0 * lines.step_metres;
    return height - shadow.x + vec2(0.0, shadow.y);
}

void main() {
    ivec2 size = SWIZZLE_SWEEP_AXES(window.size);
    // Lines wrap around the level's sides and restart, so that no thread is idle.
    int count = size.y + 1;
    if (gl_GlobalInvocationID.x >= count) return;
    ivec2 first_open = SWIZZLE_SWEEP_AXES(lines.open_sides.xy), last_open = SWIZZLE_SWEEP_AXES(lines.open_sides.zw);

    vec2 shadow_heights = vec2(0.0);
    int previous_line = 0;
    for (int batch = 0; batch < size.x; batch += SWEEP_BATCH) {
        ivec2 sweep_texels[SWEEP_BATCH];
        float heights[SWEEP_BATCH];
        for (int index = 0; index < SWEEP_BATCH; index++) {
            int along = lines.direction > 0 ? batch + index : size.x - 1 - batch - index;
            float shift = compute_line_shift(along);
            int line = (int(gl_GlobalInvocationID.x) + int(floor(shift)) + 4096 * count) % count;
            sweep_texels[index] = ivec2(along, line);
            heights[index] = mix(fetch_level_height(SWIZZLE_SWEEP_AXES(ivec2(along, line - 1))),
                                 fetch_level_height(SWIZZLE_SWEEP_AXES(sweep_texels[index])), fract(shift));
        }
        for (int index = 0; index < SWEEP_BATCH && batch + index < size.x; index++) {
            ivec2 sweep_texel = sweep_texels[index];
            float height = heights[index];
            bool is_first_step = batch + index == 0;
            if (is_first_step || abs(sweep_texel.y - previous_line) > 1) {
                bool open = (is_first_step ? (lines.direction > 0 ? first_open.x : last_open.x)
                             : (sweep_texel.y == 0 ? first_open.y : last_open.y)) != 0;
                shadow_heights = open
                    ? sample_boundary_shadow_heights(SWIZZLE_SWEEP_AXES(
                          vec2(sweep_texel.x, float(sweep_texel.y - 1) + fract(compute_line_shift(sweep_texel.x)))))
                    : height - lines.step_drops;
            }
            previous_line = sweep_texel.y;
            vec2 shadow = vec2(height - shadow_heights.x, shadow_heights.y - shadow_heights.x) / lines.step_metres;
            imageStore(sweep_result, sweep_texel, vec4(clamp(shadow, -6e4, 6e4), 0.0, 0.0));
            shadow_heights = max(shadow_heights, height) - lines.step_drops;
        }
    }
}
