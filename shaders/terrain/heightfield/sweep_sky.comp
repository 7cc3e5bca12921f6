#version 460
#extension GL_EXT_scalar_block_layout : require
// Horizon-based ambient occlusion by line sweeps in eight directions. An exact horizon needs the convex hull of the
// preceding heights (Timonen and Westerholm 2010). Four hull points approximate it and fit in registers: the occluders
// for a light at each of `SUN_SLOPES`.

#include "terrain/heightfield/horizon_directions.glsl"
#include "terrain/heightfield/window.glsl"

layout(local_size_x = 32) in;

layout(binding = AUTO, scalar) buffer OcclusionSums { uint occlusion_sums[]; };

const vec4 SUN_SLOPES = vec4(0.08, 0.25, 0.55, 1.1);

void main() {
    ivec2 step = SWEEP_DIRECTIONS[gl_GlobalInvocationID.y];
    bool along_x = step.y == 0;
    ivec2 size = window.size;
    int line = int(gl_GlobalInvocationID.x), steps = along_x ? size.x : size.y;
    if (line >= (along_x ? size.y : size.x)) return;
    ivec2 start = along_x ? ivec2(step.x > 0 ? 0 : size.x - 1, line) : ivec2(line, step.y > 0 ? 0 : size.y - 1);
    float step_metres = length(vec2(step) * window.spacing);

    vec4 occluder_heights = vec4(0.0), distances = vec4(1.0);
    for (int batch = 0; batch < steps; batch += SWEEP_BATCH) {
        ivec2 texels[SWEEP_BATCH];
        float heights[SWEEP_BATCH];
        for (int index = 0; index < SWEEP_BATCH; index++) {
            // Diagonals wrap round the clipmap level's sides.
            texels[index] = start + (batch + index) * step;
            texels[index].x = (texels[index].x + 4096 * size.x) % size.x;
            heights[index] = fetch_level_height(texels[index]);
        }
        for (int index = 0; index < SWEEP_BATCH && batch + index < steps; index++) {
            ivec2 texel = texels[index], previous_texel = texel - step;
            float height = heights[index];
            if (any(lessThan(previous_texel, ivec2(0))) || any(greaterThanEqual(previous_texel, size))) {
                occluder_heights = vec4(height);
            }
            vec4 slopes = (occluder_heights - height) / distances;
            float horizon = max(max(slopes.x, slopes.y), max(slopes.z, slopes.w));
            if (horizon > 0.0) {
                atomicAdd(occlusion_sums[texel.y * size.x + texel.x],
                          uint(compute_horizon_occlusion(horizon) * SKY_FIXED_POINT + 0.5));
            }
            bvec4 is_replaced = lessThanEqual(slopes, SUN_SLOPES);
            occluder_heights = mix(occluder_heights, vec4(height), is_replaced);
            distances = mix(distances, vec4(0.0), is_replaced) + step_metres;
        }
    }
}
