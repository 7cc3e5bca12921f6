#version 460
#extension GL_EXT_scalar_block_layout : require
// Shades the heightfield. Normals, shadows and materials are sampled from textures, so they are independent of the mesh
// LOD.

#include "helper.glsl"
#include "lighting.glsl"
#include "lib/grid.glsl"
#include "terrain/heightfield/drape.glsl"
#include "terrain/heightfield/ground.glsl"
#include "terrain/heightfield/normal.glsl"
#include "terrain/materials/heightfield.glsl"

layout(binding = AUTO) uniform sampler2D slopes;
layout(binding = AUTO) uniform sampler2D baked_colors;

// For patches where the baked albedo has weight 1 everywhere.
layout(constant_id = AUTO) const bool ONLY_BAKED = false;
// Debian 12's lavapipe divides centroid inputs by the depth at the pixel's center, which scales them all alike.
layout(constant_id = AUTO) const bool SKEWS_CENTROIDS = false;

layout(location = 0) centroid in vec4 position_and_ratio;
layout(location = 1) centroid in vec4 slope_uv;
layout(location = 2) centroid in float one;
layout(location = 3) in vec3 cell_and_level;

layout(location = 0) out vec4 color;

vec4 correct_centroid(vec4 value) {
    return SKEWS_CENTROIDS ? value / one : value;
}

// Samples the tile selected by distance, blended with its parent.
vec4 sample_tile_atlas(sampler2D atlas) {
    vec4 texel = textureLod(atlas, correct_centroid(slope_uv).xy, 0.0);
    float parent_weight = min((position_and_ratio.w - SLOPE_BLEND_START) / (2.0 - SLOPE_BLEND_START), 1.0);
    return parent_weight > 0.01 ? mix(texel, textureLod(atlas, correct_centroid(slope_uv).zw, 0.0), parent_weight)
        : texel;
}

// Roughness is 1 at the scale of baked texels (tens of metres).
MaterialSample sample_baked_material(vec3 normal) {
    vec4 texel = sample_tile_atlas(baked_colors);
    return MaterialSample(texel.rgb * texel.rgb, normal, 1.0, 0.0, texel.a);
}

MaterialSample evaluate_ground_material(vec3 position, vec3 normal, vec2 unexaggerated_slope, float curvature) {
    if (ONLY_BAKED) return sample_baked_material(normal);
    // `footprint` is the side of a square with the area of the pixel's projection onto the slope.
    float range = length(position), facing = abs(dot(normal, position)) / range;
    float footprint = range * camera.pixel_angle * inversesqrt(max(facing, 0.1));
    float elevation = (position.y - ground.eye_sample_position.y) / max(ground.height_scale, 1e-6);
    TerrainPoint point =
        make_terrain_point(ground.eye_metres, ground.eye_fraction + position, normal, elevation, footprint);
    point.facing = facing;
    point.curvature = curvature;
    point.unexaggerated_normal = compute_gradient_normal(unexaggerated_slope);
    MaterialSample material_sample = evaluate_heightfield_material(point);
    if (VIEW == VIEW_WEIGHT) {
        material_sample.albedo = vec3(get_type_weight(evaluate_terrain_rules(point), ground.debug_type_id));
    }

    float baked = min(dot(ground.baked_fade, vec4(position, 1.0)), 1.0);
    if (baked > 0.0) {
        accumulate_material(material_sample, material_sample, -baked);
        accumulate_material(material_sample, sample_baked_material(normal), baked);
        material_sample.normal = normalize(material_sample.normal);
    }
    return material_sample;
}

vec3 compute_mesh_debug_color() {
    vec2 cell = cell_and_level.xy;
    vec3 pixel = fwidth(vec3(cell, cell.x + cell.y));
    if (VIEW == VIEW_WIREFRAME) return vec3(mix(0.8, 0.02, compute_wireframe_coverage(cell, pixel)));
    vec2 from_border = (4.0 - abs(cell - 4.0)) / max(pixel.xy, 1e-6);
    vec3 hue = 0.62 + 0.28 * cos(1.1 * cell_and_level.z + vec3(0.0, 2.1, 4.2));
    return hue * hue * mix(0.3, 1.0, clamp(min(from_border.x, from_border.y), 0.0, 1.0));
}

void main() {
    bool takes_derivatives = IS_MAP_STYLE || DRAPE_COVERAGE != DRAPE_NONE;
    if (!takes_derivatives && can_skip_helper_invocation()) return;
    vec3 position = correct_centroid(position_and_ratio).xyz;
    vec2 slope = sample_tile_atlas(slopes).xy;
    vec3 normal = compute_gradient_normal(slope * ground.height_scale);
    vec3 visibility = sample_ground_visibility(position.xz);
    MaterialSample material_sample;
    if (DRAPE_COVERAGE == DRAPE_NONE) {
        material_sample = evaluate_ground_material(position, normal, slope, visibility.z);
    } else {
        vec4 draped = sample_drape(position.xz);
        material_sample = MaterialSample(draped.rgb, draped.a * normal, draped.a, 0.0, draped.a);
        if (draped.a < 1.0) {
            accumulate_material(material_sample, evaluate_ground_material(position, normal, slope, visibility.z),
                                1.0 - draped.a);
        }
        material_sample.normal = normalize(material_sample.normal);
    }
    if (VIEW == VIEW_WIREFRAME || VIEW == VIEW_LOD) material_sample.albedo = compute_mesh_debug_color();

    color = shade_surface(gl_FragCoord.xy, Surface(position, normal, material_sample.normal, material_sample.albedo,
                                                   material_sample.roughness, material_sample.metallic,
                                                   material_sample.occlusion * visibility.y, visibility.x));
}
