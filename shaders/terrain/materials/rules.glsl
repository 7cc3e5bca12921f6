// Procedural splatting: evaluates the scene's masks at a point. Shared by voxels and heightfields.
#ifndef TERRAIN_RULES_GLSL
#define TERRAIN_RULES_GLSL
#extension GL_EXT_control_flow_attributes : require

#include "terrain/materials/tables.glsl"

float evaluate_noise_mask(TerrainPoint point, uint index) {
    uint frequency = terrain_tables.masks[index].noise_frequency;
    float coverage = terrain_tables.masks[index].noise_coverage;
    float level = compute_noise_lod(point, frequency);
    vec2 uv = compute_noise_phase(point, frequency).xz + terrain_tables.masks[index].noise_offset
        + 0.01 * point.macro_noise.yx;
    // Mip-filtered noise converges to 0.5, which the threshold would map to 0 or 1. `contrast` restores its variance,
    // and at the coarsest levels the result fades to `coverage`. `contrast` is fitted to the standard deviation of
    // level 0 over that of levels 1 to 5: 1.03, 1.12, 1.38, 2.17 and 5.36.
    float contrast = 1.0 + 0.0104 * exp2(1.75 * min(level, 5.0));
    float inside = coverage - (0.5 + contrast * (textureLod(terrain_noise, uv, level).r - 0.5));
    float sharp = smoothstep(-0.5, 0.5, inside * terrain_tables.masks[index].noise_sharpness);
    return mix(sharp, coverage, smoothstep(3.0, 5.0, level));
}

bool has_mask_bit(uint masks, uint index) {
    return (masks >> (index & 31u) & 1u) != 0u;
}

// `inputs` are those of `TerrainMask.ramps`; `edge_noise` offsets every ramp.
float evaluate_mask(TerrainPoint point, uint index, float inputs[6], float edge_noise) {
    uint ramp_usage_bits[] = {MASKS_BY_HEIGHT, MASKS_BY_RELATIVE_HEIGHT, MASKS_BY_SLOPE, MASKS_BY_CURVATURE,
                              MASKS_BY_NORTHNESS, MASKS_BY_DEPTH};
    float value = terrain_tables.masks[index].weight, shift = edge_noise * terrain_tables.masks[index].edge_noise_scale;
    [[unroll]] for (int i = 0; i < 6; i++) {
        if (!has_mask_bit(ramp_usage_bits[i], index)) continue;
        vec4 ramp = terrain_tables.masks[index].ramps[i];
        value *= smoothstep(0.0, 1.0, min(inputs[i] * ramp.x + ramp.y, inputs[i] * ramp.z + ramp.w) + shift);
    }
    if (has_mask_bit(MASKS_WITH_NOISE, index)) {
        if (value > 0.0 && terrain_tables.masks[index].noise_frequency != 0u)
            value *= evaluate_noise_mask(point, index);
    }
    return value;
}

// The top five types by descending weight. Each entry is a weight's bits with the type in the lowest byte: positive
// floats order as integers do, so one comparison sorts both.
struct TerrainRanking {
    uvec4 best;
    uint fifth;
};

const TerrainRanking EMPTY_RANKING = TerrainRanking(uvec4(0u), 0u);

void insert_ranked_type(inout TerrainRanking ranking, uint type, float weight) {
    uint entry = floatBitsToUint(weight) & 0x7FFFFF00u | type;
    uvec4 displaced = min(ranking.best, entry);
    ranking = TerrainRanking(max(ranking.best, uvec4(entry, displaced.xyz)), max(ranking.fifth, displaced.w));
}

// The top four types, each minus the fifth weight, so that a weight is 0 when its type leaves the top four.
TerrainBlend select_top_four(TerrainRanking ranking, out float fifth) {
    fifth = uintBitsToFloat(ranking.fifth & ~255u);
    return TerrainBlend(ranking.best & 255u, uintBitsToFloat(ranking.best & ~255u) - fifth);
}

// The top four types at `point` by descending weight, normalized. Returns type 0 where no mask applies.
TerrainBlend evaluate_terrain_rules(TerrainPoint point) {
    float relative_height = point.elevation * terrain_tables.relative_height.x + terrain_tables.relative_height.y;
    float slope = degrees(acos(clamp(point.unexaggerated_normal.y, -1.0, 1.0)));
    float inputs[] =
        {point.elevation, relative_height, slope, point.curvature, -point.unexaggerated_normal.z, point.depth};
    float edge_noise = 0.25 * point.micro_noise.x + 0.35 * point.meso_noise.x + 0.35 * point.macro_noise.x;

    TerrainRanking ranking = EMPTY_RANKING;
    // As a vec4[2], glslang 12 gives it the table's stride, which is invalid SPIR-V.
    mat2x4 stored_weights = mat2x4(0.0);
    float sum = 0.0;
    [[unroll]] for (uint i = 0u; i < MASK_COUNT; i++) {
        sum += evaluate_mask(point, i, inputs, edge_noise);
        uint type = terrain_tables.masks[i].ends_type;
        // Most types have zero weight at most points, and the branch is coherent across neighboring pixels.
        [[dont_flatten]] if (type == MORE_MASKS || sum <= 0.0) continue;

        float weight = min(sum, 1.0);
        if (has_mask_bit(MASKS_THAT_SUBTRACT, i)) {
            weight -= dot(stored_weights[0], terrain_tables.masks[i].subtract[0])
                + dot(stored_weights[1], terrain_tables.masks[i].subtract[1]);
        }
        weight = max(weight, 0.0);
        if (has_mask_bit(MASKS_THAT_KEEP, i)) {
            stored_weights[0] += weight * terrain_tables.masks[i].keep[0];
            stored_weights[1] += weight * terrain_tables.masks[i].keep[1];
        }
        insert_ranked_type(ranking, type, weight);
        sum = 0.0;
    }

    float fifth;
    TerrainBlend blend = select_top_four(ranking, fifth);
    float total = dot(blend.weights, vec4(1.0));
    if (total > 0.0) return TerrainBlend(blend.types, blend.weights / total);
    return TerrainBlend(uvec4(ranking.best.x > 255u ? blend.types.x : 0u), vec4(1.0, 0.0, 0.0, 0.0));
}

#endif
