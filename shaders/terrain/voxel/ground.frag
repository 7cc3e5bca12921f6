#version 460
#extension GL_EXT_scalar_block_layout : require

#include "helper.glsl"
#include "lighting.glsl"
#include "terrain/materials/rules.glsl"
#include "terrain/materials/triplanar.glsl"
#include "terrain/voxel/chunk_instance.glsl"
#include "terrain/voxel/quad.glsl"

// Under MSAA a pixel's center can lie outside the triangle, where extrapolated values cause fireflies.
layout(location = 0) centroid in vec4 normal_and_sky;
layout(location = 1) centroid in vec4 weights; // Of the palette's first four types.
layout(location = 2) centroid in vec2 uv;      // In the quad.
layout(location = 3) flat in uvec4 primitive;  // Those four IDs, the quad and the chunk.
layout(location = 4) centroid in vec4 noise_footprint_cover;

layout(location = 0) out vec4 color;

layout(push_constant, scalar) uniform Params {
    uint debug_type_id;   // In the weight view.
    float grass_distance; // Metres; zero if there are no blades.
} params;

// For quads of more than four types.
layout(constant_id = AUTO) const bool WIDE = false;

// Four types of a wide palette, whose weights are blended here and so cost no varyings.
TerrainBlend interpolate_palette_group(uint group) {
    uint quad = primitive.z;
    uvec4 corners = chunks[primitive.w].first + unpack_halves(quads[quad].corners);
    vec4 barycentrics = get_barycentric_weights(uv);
    TerrainBlend blend;
    blend.types = get_palette_types(quad, group);
    blend.weights = vec4(0.0);
    for (uint corner = 0u; corner < 4u; corner++) {
        blend.weights += barycentrics[corner]
            * unpack_palette_weights(quads[quad], corner, vertices[corners[corner]].w, 4u * group);
    }
    return blend;
}

// Of a wide palette.
TerrainBlend select_top_four_of_palette(out float fifth) {
    TerrainRanking ranking = EMPTY_RANKING;
    for (uint group = 0u; group <= OVERFLOW_GROUPS; group++) {
        TerrainBlend blend = interpolate_palette_group(group);
        for (int i = 0; i < 4; i++) insert_ranked_type(ranking, blend.types[i] & 255u, blend.weights[i]);
    }
    return select_top_four(ranking, fifth);
}

MaterialSample evaluate_voxel_material(vec3 position, vec3 normal) {
    float fifth = 0.0;
    TerrainBlend blend = TerrainBlend(unpack_halves(primitive.xy), weights);
    if (WIDE) blend = select_top_four_of_palette(fifth);

    vec3 offset = position + camera.eye_fraction;
    TerrainPoint point = make_terrain_point(camera.eye_metres, offset, normal, float(camera.eye_metres.y) + offset.y,
                                            noise_footprint_cover.z, noise_footprint_cover.xyxy);
    // A type with 10% of `max_weight` would contribute 1% of the blend at full cost, so it is dropped.
    float max_weight = max(max(blend.weights.x, blend.weights.y), max(blend.weights.z, blend.weights.w));
    MaterialSample material_sample =
        evaluate_terrain_material(point, TerrainBlend(blend.types, max(blend.weights - 0.1 * max_weight, 0.0)));

    // The subtracted weight and the types outside the top four use their mean materials.
    float total = dot(blend.weights, vec4(1.0));
    for (uint group = 0u; group <= OVERFLOW_GROUPS && fifth > 0.0; group++) {
        TerrainBlend rest = interpolate_palette_group(group);
        for (int i = 0; i < 4; i++) {
            blend_mean_material(material_sample, total, rest.types[i], min(rest.weights[i], fifth), normal);
        }
    }
    return material_sample;
}

vec3 compute_weight_debug_color() {
    float weight = get_type_weight(TerrainBlend(unpack_halves(primitive.xy), weights), params.debug_type_id);
    for (uint group = 1u; WIDE && group <= OVERFLOW_GROUPS; group++) {
        weight += get_type_weight(interpolate_palette_group(group), params.debug_type_id);
    }
    return vec3(weight);
}

vec3 compute_wireframe_color() {
    vec3 edges = vec3(min(uv, 1.0 - uv), abs(uv.x - uv.y));
    vec3 pixels = edges / max(fwidth(vec3(uv, uv.x - uv.y)), 1e-6);
    return vec3(mix(0.05, 0.8, min(min(pixels.x, pixels.y), min(pixels.z, 1.0))));
}

// One hue per LOD, with a checkerboard of chunks.
vec3 compute_lod_debug_color() {
    ChunkInstance chunk = chunks[primitive.w];
    ivec3 index = chunk.origin >> (5u + chunk.level);
    return evaluate_heatmap(float(chunk.level % 6u) / 5.0) * (((index.x ^ index.y ^ index.z) & 1) == 0 ? 1.0 : 0.7);
}

void main() {
    if (can_skip_helper_invocation()) return;

    // Opposite normals can meet in a thin sheet.
    vec3 normal = normalize(normal_and_sky.xyz + vec3(0.0, 1e-6, 0.0));
    vec3 position = compute_view_ray(gl_FragCoord.xy) / max(gl_FragCoord.w, 1e-6);
    MaterialSample material_sample = evaluate_voxel_material(position, normal);
    material_sample.albedo *= 1.0 - 0.35 * noise_footprint_cover.w; // Occlusion by grass blades.
    if (VIEW == VIEW_WEIGHT) material_sample.albedo = compute_weight_debug_color();
    if (VIEW == VIEW_WIREFRAME) material_sample.albedo = compute_wireframe_color();
    if (VIEW == VIEW_LOD) material_sample.albedo = compute_lod_debug_color();

    float occlusion = material_sample.occlusion * normal_and_sky.w;
    // Approximates the self-shadowing of bumps at grazing sun angles.
    float sun = clamp(12.0 * dot(normal, sky_lighting.to_sun), 0.0, 1.0);
    color =
        shade_surface(gl_FragCoord.xy, Surface(position, normal, material_sample.normal, material_sample.albedo,
                                               material_sample.roughness, material_sample.metallic, occlusion, sun));
}
