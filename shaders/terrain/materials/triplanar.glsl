// Triplanar shading of up to four types. The material is selected per plane: the side material on XY and ZY, the top or
// bottom material on XZ. A material is its mean value, modulated by its near maps and far maps where the pixel
// footprint resolves them. Normal maps are summed as surface gradients and resolved once (Mikkelsen 2020, "Surface
// Gradient-Based Bump Mapping Framework"). Gradients are linear, so planes, types and scales blend by addition.
#ifndef TERRAIN_TRIPLANAR_GLSL
#define TERRAIN_TRIPLANAR_GLSL

#include "terrain/materials/tables.glsl"

layout(binding = AUTO) uniform sampler2DArray terrain_color;    // Base color and height.
// Normal X and Y (Y up the image), roughness, occlusion.
layout(binding = AUTO) uniform sampler2DArray terrain_normal_roughness_ao;
layout(binding = AUTO) uniform sampler2DArray terrain_metallic; // Layers only for the materials that have the map.

// False for geometry beyond the near maps' range, which lowers register pressure.
layout(constant_id = AUTO) const bool DETAIL_MAPS = true;

struct MaterialSample {
    vec3 albedo;
    vec3 normal;
    float roughness; // Perceptual.
    float metallic;
    float occlusion;
};

// One of the three projections. Seen from outside, `right` and `down` are the image's, never mirrored.
struct TerrainPlane {
    vec3 right;
    vec3 down;
    ivec2 anchor; // The point, along those two.
    vec2 offset;
};

// A texel of each array.
struct TerrainTexel {
    vec4 color;
    vec4 normal_roughness_ao;
};

// Texture repeats per period of the fixed-point frequency, so that repeat sizes down to centimetres fit.
const float REPEATS_PER_PERIOD = 64.0;
// Height blending: a height advantage of 1 multiplies a map's weight by 2 to this power.
const float HEIGHT_CONTRAST = 9.0;
// Minimum repeat size in pixels. Below it only the tiling pattern would be visible.
const float MIN_REPEAT_PIXELS = 16.0;

// Planes more than 35 degrees off get exactly zero, so most pixels sample one. The weights sum to 1.
vec3 compute_triplanar_weights(vec3 normal) {
    vec3 cosine = abs(normal);
    float max_cosine = max(cosine.x, max(cosine.y, cosine.z));
    vec3 weights =
#include "terrain/materials/plane_weight.glsl"
    ;
    return weights / (weights.x + weights.y + weights.z);
}

// Top and bottom swap where the XZ plane has no weight, so there is no seam at the equator.
uint get_material_index(uint type, int axis, vec3 normal) {
    uint materials = terrain_tables.types[type >> 2][type & 3u];
    return bitfieldExtract(materials, axis != 1 ? 8 : normal.y > 0.0 ? 0 : 16, 8);
}

TerrainPlane make_projection_plane(TerrainPoint point, int axis) {
    float facing = axis == 0 ? -point.normal.x : axis == 1 ? point.normal.y : point.normal.z;
    float side = facing < 0.0 ? -1.0 : 1.0;
    vec3 right = axis == 0 ? vec3(0.0, 0.0, side) : vec3(side, 0.0, 0.0);
    vec3 down = axis == 1 ? vec3(0.0, 0.0, 1.0) : vec3(0.0, -1.0, 0.0);
    int across = axis == 0 ? point.anchor.z : point.anchor.x;
    ivec2 anchor = ivec2(facing < 0.0 ? -across : across, axis == 1 ? point.anchor.z : -point.anchor.y);
    return TerrainPlane(right, down, anchor, vec2(dot(point.offset, right), dot(point.offset, down)));
}

// As exact as `compute_noise_phase`, and in the same way.
vec2 compute_plane_uv(TerrainPlane plane, TerrainMaps maps) {
    return vec2(uvec2(plane.anchor) * maps.frequency) * (FIXED_POINT_SCALE * REPEATS_PER_PERIOD)
        + plane.offset * maps.per_metre;
}

// 1 while a repeat is twice `MIN_REPEAT_PIXELS` pixels wide, and 0 under that.
float compute_detail_fade(TerrainPoint point, float per_metre) {
    return clamp(2.0 - 2.0 * MIN_REPEAT_PIXELS * point.footprint * per_metre, 0.0, 1.0);
}

// Explicit LOD from the footprint's area: fetches are in divergent control flow, so implicit derivatives are undefined.
// Explicit gradients with anisotropic filtering nearly double the pixel cost, for detail that TAA does not retain.
float compute_texture_lod(TerrainPoint point, TerrainMaps maps) {
    return log2(point.footprint * maps.per_metre * terrain_tables.texels);
}

TerrainTexel sample_material_maps(vec2 uv, float layer, float level) {
    return TerrainTexel(textureLod(terrain_color, vec3(uv, layer), level - 0.25),
                        textureLod(terrain_normal_roughness_ao, vec3(uv, layer), level));
}

// World-space gradient of the map's height.
vec3 compute_surface_gradient(TerrainPlane plane, TerrainTexel texel) {
    vec2 tangent_slope = (texel.normal_roughness_ao.xy * 255.0 - 128.0) / 127.0;
    tangent_slope *= inversesqrt(max(1.0 - dot(tangent_slope, tangent_slope), 0.04));
    return tangent_slope.y * plane.down - tangent_slope.x * plane.right;
}

// Samples a material's near maps on one plane. Anti-tiling: noise divides the surface into bands with different UV
// offsets (after Quilez, "Texture repetition"), which are height-blended at their borders.
TerrainTexel sample_detail_maps(TerrainPoint point, TerrainPlane plane, uint material, inout float metallic) {
    const vec2 SHIFT = vec2(0.7549, 0.5698); // Multiples of these stay far apart (Roberts's R2 sequence).
    const float OVERLAP = 0.15;
    TerrainMaps maps = terrain_materials[material].near;
    // The 2D noise is constant along Y, so elevation separates the bands on walls.
    float band = 0.9 * point.micro_noise.x + 4.0 * point.meso_noise.x + 0.13 * point.elevation;
    float level = compute_texture_lod(point, maps);
    vec2 uv = compute_plane_uv(plane, maps) + fract(floor(band) * SHIFT);
    TerrainTexel texel = sample_material_maps(uv, maps.layer, level);
    float across = (fract(band) - (1.0 - OVERLAP)) / OVERLAP;
    if (across > 0.0) {
        TerrainTexel next = sample_material_maps(uv + SHIFT, maps.layer, level);
        float height_blend_weight = across * exp2(HEIGHT_CONTRAST * (next.color.w - texel.color.w));
        across = height_blend_weight / (height_blend_weight + 1.0 - across);
        texel = TerrainTexel(mix(texel.color, next.color, across),
                             mix(texel.normal_roughness_ao, next.normal_roughness_ao, across));
    }
    float layer = terrain_materials[material].metallic_layer;
    if (layer >= 0.0) metallic = textureLod(terrain_metallic, vec3(across > 0.5 ? uv + SHIFT : uv, layer), level).r;
    return texel;
}

void accumulate_material(inout MaterialSample sum, MaterialSample result, float weight) {
    sum.albedo += weight * result.albedo;
    sum.normal += weight * result.normal;
    sum.roughness += weight * result.roughness;
    sum.metallic += weight * result.metallic;
    sum.occlusion += weight * result.occlusion;
}

const MaterialSample ZERO_MATERIAL = MaterialSample(vec3(0.0), vec3(0.0), 0.0, 0.0, 0.0);

// Until `evaluate_terrain_material` returns, `normal` holds the surface gradient.
MaterialSample get_mean_material(uint material) {
    return MaterialSample(terrain_materials[material].color, vec3(0.0), terrain_materials[material].mean_roughness,
                          terrain_materials[material].metallic, terrain_materials[material].near.mean_occlusion);
}

// Blends the near maps into `result` by `detail`, on each plane with nonzero weight. Returns the sum of
// `plane_weights`, each scaled by its map's height. Scaling keeps zero weights zero, so the blend is continuous.
float apply_detail_maps(inout MaterialSample result, TerrainPoint point, uint material, vec3 plane_weights,
                      float detail) {
    MaterialSample maps = ZERO_MATERIAL;
    float total = 0.0;
    do {
        int axis = plane_weights.y > 0.0 ? 1 : plane_weights.x > 0.0 ? 0 : 2;
        bvec3 is_axis = equal(ivec3(0, 1, 2), ivec3(axis));
        TerrainPlane plane = make_projection_plane(point, axis);
        float metallic = result.metallic;
        TerrainTexel texel = sample_detail_maps(point, plane, material, metallic);
        float height_delta = detail * (texel.color.w - terrain_materials[material].near.mean_height);
        float weight = (is_axis.y ? plane_weights.y : is_axis.x ? plane_weights.x : plane_weights.z)
            * exp2(HEIGHT_CONTRAST * height_delta);
        accumulate_material(maps, MaterialSample(texel.color.rgb, compute_surface_gradient(plane, texel),
                                                 texel.normal_roughness_ao.z, metallic, texel.normal_roughness_ao.w),
                        weight);
        total += weight;
        plane_weights = mix(plane_weights, vec3(0.0), is_axis);
    } while (plane_weights.x + plane_weights.z > 0.0);

    maps.albedo *= result.albedo * terrain_materials[material].near.inverse_mean_color;
    accumulate_material(result, result, -detail);
    accumulate_material(result, maps, detail / max(total, 1e-30));
    return total;
}

// Far maps use only the dominant plane. Noise perturbs the border between planes, and `plane_fade` falls to 0 there to
// hide the seam.
TerrainPlane select_far_map_plane(TerrainPoint point, out float plane_fade) {
    vec3 n = abs(point.normal);
    n.xy += 0.1 * (point.meso_noise.xy + point.micro_noise.xy);
    float wall = max(n.x, n.z);
    plane_fade = min(24.0 * (max(n.y, wall) - max(min(n.y, wall), min(n.x, n.z))), 1.0);
    TerrainPlane plane = make_projection_plane(point, n.y > wall ? 1 : n.x > n.z ? 0 : 2);
    // Domain warping hides the tiling without another fetch.
    plane.offset += 1.5 * point.meso_noise.xy + 22.0 * point.macro_noise.xy;
    return plane;
}

// Folded rock strata: returns an albedo offset, and in `w` a gradient offset that forms ledges.
vec4 evaluate_strata(TerrainPoint point) {
    const float METRES = 2200.0; // To a repeat of the noise.
    float bed = point.elevation + 9.0 * point.macro_noise.y + 1.2 * point.meso_noise.y;
    float level = log2(point.footprint) + log2(0.5 * TERRAIN_NOISE_TEXELS / METRES);
    vec3 noise = textureLod(terrain_noise, vec2(bed / METRES, 0.37), level).rgb * 2.0 - 1.0;
    return vec4(noise.x * vec3(0.42, 0.53, 0.58) + noise.y * vec3(0.12, -0.02, -0.12), 1.6 * noise.z);
}

// The part of `planes` that a top or bottom material of `weight` uses: the XZ plane, then the others. The two weights
// differ under exaggeration, where materials follow the unexaggerated normal and projections the drawn one.
vec3 compute_horizontal_material_weights(vec3 planes, float weight) {
    float wall_fraction = clamp((weight - planes.y) / max(planes.x + planes.z, 1e-6), 0.0, 1.0);
    return vec3(planes.x * wall_fraction, min(weight, planes.y), planes.z * wall_fraction);
}

// The weights need not sum to one.
MaterialSample evaluate_terrain_material(TerrainPoint point, TerrainBlend blend) {
    vec3 planes = compute_triplanar_weights(point.normal);
    vec3 material_planes = compute_triplanar_weights(point.unexaggerated_normal);
    float plane_fade;
    TerrainPlane far_plane = select_far_map_plane(point, plane_fade);
    float inverse_max_weight = 1.0 / max(max(blend.weights.x, blend.weights.y), max(blend.weights.z, blend.weights.w));

    MaterialSample sum = ZERO_MATERIAL;
    vec3 parameter_sums = vec3(0.0); // Sums of variation, of strata and of the weights.
    // A single loop over materials with nonzero weight limits divergence. Each type has two bits: top or bottom, and
    // side.
    uvec4 slots = mix(uvec4(0u), uvec4(1u, 4u, 16u, 64u), greaterThan(blend.weights, vec4(0.0)));
    uint pending_bits = (slots.x | slots.y | slots.z | slots.w)
        * (uint(material_planes.y > 0.0) + 2u * uint(material_planes.x + material_planes.z > 0.0));
    while (pending_bits != 0u) {
        int next = findLSB(pending_bits), slot = next >> 1;
        uint type = blend.types[slot], side = get_material_index(type, 0, point.normal);
        uint material = (next & 1) == 0 ? get_material_index(type, 1, point.normal) : side;
        vec3 level_planes = compute_horizontal_material_weights(planes, material_planes.y);
        vec3 plane_weights = (next & 1) != 0 ? planes - level_planes : material == side ? planes : level_planes;
        pending_bits &= ~((material == side ? 3u : 1u) << 2 * slot);

        // Types with low relative weight skip their texture fetches.
        float relative_weight = blend.weights[slot] * inverse_max_weight;
        float detail_weight = clamp(8.0 * relative_weight - 1.0, 0.0, 1.0);
        MaterialSample result = get_mean_material(material);
        float weight = plane_weights.x + plane_weights.y + plane_weights.z;
        float detail = detail_weight * compute_detail_fade(point, terrain_materials[material].near.per_metre);
        if (DETAIL_MAPS && detail > 0.0) weight = apply_detail_maps(result, point, material, plane_weights, detail);

        // Far maps also fade out under magnification.
        TerrainMaps maps = terrain_materials[material].far;
        float sharpness = clamp(3.5 * point.footprint * terrain_tables.texels * maps.per_metre - 0.2, 0.0, 1.0);
        float far_occlusion = maps.mean_occlusion;
        detail = detail_weight * plane_fade * sharpness * compute_detail_fade(point, maps.per_metre);
        if (detail > 0.0) {
            TerrainTexel far =
                sample_material_maps(compute_plane_uv(far_plane, maps), maps.layer, compute_texture_lod(point, maps));
            result.albedo *= mix(vec3(1.0), far.color.rgb * maps.inverse_mean_color, detail);
            // At grazing angles real relief occludes its back slopes, which a normal map would render as dark streaks.
            result.normal += detail * min(0.1 + 1.5 * point.facing, 1.0) * compute_surface_gradient(far_plane, far);
            far_occlusion = mix(far_occlusion, far.normal_roughness_ao.w, detail);
            weight *= exp2(0.7 * HEIGHT_CONTRAST * detail * (far.color.w - maps.mean_height));
        }

        result.normal *= terrain_materials[material].normal_strength;
        result.roughness = min(result.roughness * terrain_materials[material].roughness, 1.0);
        result.occlusion =
            max(mix(1.0, result.occlusion * far_occlusion, terrain_materials[material].occlusion_strength), 0.0);
        weight *= relative_weight * relative_weight;
        accumulate_material(sum, result, weight);
        parameter_sums += weight * vec3(terrain_materials[material].variation, terrain_materials[material].strata, 1.0);
    }

    MaterialSample result = ZERO_MATERIAL;
    float inverse_total = 1.0 / max(parameter_sums.z, 1e-30);
    float variation = parameter_sums.x * inverse_total, strata = parameter_sums.y * inverse_total;
    accumulate_material(result, sum, inverse_total);

    // Albedo and normal variation at scales from metres to kilometres.
    vec2 noise = 0.35 * point.micro_noise.xy + 0.4 * point.meso_noise.yx + 0.3 * point.macro_noise.yx;
    vec3 albedo_scale = 1.0 + variation * (noise.x * vec3(0.5) + noise.y * vec3(0.27, 0.12, 0.08));
    vec4 strata_sample = strata > 0.0 ? strata * evaluate_strata(point) : vec4(0.0);
    result.albedo = clamp(result.albedo * (albedo_scale + strata_sample.rgb), 0.0, 1.0);
    result.normal.y += strata_sample.w;
    result.normal.xz += variation * (0.3 * point.micro_noise.zw + 0.3 * point.meso_noise.zw);
    result.normal = normalize(point.normal - (result.normal - dot(result.normal, point.normal) * point.normal));
    return result;
}

// Blends in the mean material of `type`, for weight that `evaluate_terrain_material` had no slot for. `total` is the
// weight accumulated in `result`.
void blend_mean_material(inout MaterialSample result, inout float total, uint type, float weight, vec3 normal) {
    if (weight <= 0.0) return;
    total += weight;
    float relative_weight = weight / total, level = compute_triplanar_weights(normal).y;
    accumulate_material(result, result, -relative_weight);
    for (int axis = 0; axis < 2; axis++) {
        uint material = get_material_index(type, axis, normal);
        MaterialSample mean = get_mean_material(material);
        mean.roughness = min(mean.roughness * terrain_materials[material].roughness, 1.0);
        accumulate_material(result, mean, relative_weight * (axis == 1 ? level : 1.0 - level));
    }
    result.albedo = min(result.albedo, 1.0);
    result.normal = normalize(result.normal + relative_weight * normal);
}

#endif
