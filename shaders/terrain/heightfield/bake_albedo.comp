#version 460
#extension GL_EXT_scalar_block_layout : require
// Bakes the material at each cell center of `tiles` into the albedo cache: sqrt(albedo) and occlusion.

#include "lib/float.glsl"
#include "terrain/heightfield/normal.glsl"
#include "terrain/heightfield/slot.glsl"
#include "terrain/materials/rules.glsl"
#include "terrain/materials/triplanar.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO, scalar) readonly buffer Tiles { TilePlacement tiles[]; };
layout(binding = AUTO) uniform sampler2D heights;
layout(binding = AUTO) uniform sampler2D slopes;
layout(binding = AUTO) uniform sampler2DArray visibility_map;
layout(binding = AUTO, rgba8) writeonly uniform image2D colors;

layout(push_constant, scalar) uniform Params {
    vec2 last_sample;
    vec2 spacing;
    float metres_per_unit;
    float height_scale;
    uint coarsest_layer; // The clipmap level that covers the whole map, and so never moves.
} params;

// The mean of a cell's corners that are not nodata.
float compute_cell_height(ivec2 texel) {
    vec4 corners = vec4(texelFetch(heights, texel, 0).r, texelFetch(heights, texel + ivec2(1, 0), 0).r,
                        texelFetch(heights, texel + ivec2(0, 1), 0).r, texelFetch(heights, texel + 1, 0).r);
    vec4 is_valid = vec4(not(is_nan(corners)));
    return dot(mix(corners, vec4(0.0), is_nan(corners)), is_valid) / max(dot(is_valid, is_valid), 1.0);
}

void main() {
    ivec2 cell = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(cell, ivec2(SLOT_TEXELS - 1)))) return;
    TilePlacement tile = tiles[gl_GlobalInvocationID.z];
    ivec2 texel = tile.slot + cell;

    float samples_per_cell = exp2(float(tile.level));
    vec2 map_sample = clamp((vec2(tile.first_cell + cell) - 0.5) * samples_per_cell, vec2(0.0), params.last_sample);
    vec2 position_xz = (map_sample - 0.5 * params.last_sample) * params.spacing;
    vec2 slope = texelFetch(slopes, texel, 0).xy;
    float elevation = compute_cell_height(texel) * params.metres_per_unit;

    vec3 position = vec3(position_xz.x, elevation * params.height_scale, position_xz.y);
    vec3 normal = compute_gradient_normal(slope * params.height_scale);
    TerrainPoint point = make_terrain_point(ivec3(0), position, normal, elevation,
                                            samples_per_cell * max(params.spacing.x, params.spacing.y));
    point.unexaggerated_normal = compute_gradient_normal(slope);
    vec2 window_texel = map_sample / exp2(float(params.coarsest_layer)) + 0.5;
    point.curvature =
        textureLod(visibility_map, vec3(window_texel / vec2(textureSize(visibility_map, 0)), params.coarsest_layer),
                   0.0).w;
    MaterialSample material_sample = evaluate_terrain_material(point, evaluate_terrain_rules(point));
    imageStore(colors, texel, vec4(sqrt(material_sample.albedo), material_sample.occlusion));
}
