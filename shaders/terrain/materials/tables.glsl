// Uniform tables of materials, types and rules, and the `TerrainPoint` at which they are evaluated.
// src/terrain/materials/tables.rs fills them.
#ifndef TERRAIN_TABLES_GLSL
#define TERRAIN_TABLES_GLSL

struct TerrainMask {
    // Over elevation, relative height, slope, curvature, northness and depth. Each is a trapezoid: the minimum of two
    // lines, given as scale and bias, clamped to 0..1.
    vec4 ramps[6];
    // Subtraction between types. Subtracted types come first, and each stores its weight in one of eight vector lanes,
    // which stay in registers where an array would spill to memory.
    vec4 subtract[2]; // 1 in the lanes to subtract.
    vec4 keep[2];     // 1 in this type's own lane, if it has one.
    vec2 noise_offset; // Noise UV offset, from the mask's seed.
    uint noise_frequency;  // See `compute_noise_phase`. Zero for a mask without patches.
    float noise_coverage;
    float noise_sharpness;
    float edge_noise_scale;
    float weight;
    uint ends_type;   // The type whose last mask this is, or MORE_MASKS if it is not the last.
};

const uint MORE_MASKS = 65535u;

// A layer of the texture arrays, at one scale.
struct TerrainMaps {
    uint frequency;       // See `compute_plane_uv`.
    float per_metre; // Repeats. Zero where a material has no far maps.
    float layer;
    float mean_height;
    vec3 inverse_mean_color;
    float mean_occlusion;
};

struct TerrainMaterial {
    TerrainMaps near;
    TerrainMaps far;
    vec3 color;           // Tinted mean albedo, used alone at a distance.
    float mean_roughness; // Before multiplication by `roughness`.
    float roughness;
    float metallic;       // The map's average, if there is a map.
    float variation;
    float strata;
    float normal_strength;
    float occlusion_strength;
    float metallic_layer; // Negative if there is none.
    float blades;         // Grass height in metres, or zero.
    float flowers;        // The fraction of the blades that are flowers.
    vec3 padding;         // Keeps the vectors of the next one aligned.
};

// This and the materials are each within the 16 KiB that every device allows a uniform buffer.
struct TerrainTables {
    TerrainMask masks[64];
    uvec4 types[64];        // Four to an element, each the bytes: top, side and bottom material.
    vec3 ramp[8];           // The map style's colors, low to high.
    vec2 relative_height;   // Scale and bias from elevation to 0..1.
    float contour_interval; // Metres; zero draws none.
    float texels;           // The side of the material arrays.
    float ramp_steps;       // One less than the colors in `ramp`.
};

layout(binding = AUTO, scalar) uniform TerrainTablesBlock { TerrainTables terrain_tables; };
layout(binding = AUTO, scalar) uniform TerrainMaterialsBlock { TerrainMaterial terrain_materials[128]; };

// The rules' structure is specialized, so that their loop unrolls and unused ramps are eliminated. Bit i % 32 of each
// constant corresponds to mask i.
layout(constant_id = AUTO) const uint MASK_COUNT = 0;
layout(constant_id = AUTO) const uint MASKS_BY_HEIGHT = 0;
layout(constant_id = AUTO) const uint MASKS_BY_RELATIVE_HEIGHT = 0;
layout(constant_id = AUTO) const uint MASKS_BY_SLOPE = 0;
layout(constant_id = AUTO) const uint MASKS_BY_CURVATURE = 0;
layout(constant_id = AUTO) const uint MASKS_BY_NORTHNESS = 0;
layout(constant_id = AUTO) const uint MASKS_BY_DEPTH = 0;
layout(constant_id = AUTO) const uint MASKS_WITH_NOISE = 0;
layout(constant_id = AUTO) const uint MASKS_THAT_SUBTRACT = 0;
layout(constant_id = AUTO) const uint MASKS_THAT_KEEP = 0;

// Tiling fractal simplex noise. R and G are two fields, each spread evenly over 0..1; BA is the gradient of G.
layout(binding = AUTO) uniform sampler2D terrain_noise;

const float TERRAIN_NOISE_TEXELS = 512.0;
const float FIXED_POINT_SCALE = 1.0 / 4294967296.0;

struct TerrainPoint {
    // The position is anchor + offset, in metres from the terrain's own origin. Any split gives the same
    // answer; keep the offset small where precision matters (the camera's metre, or the voxel's).
    ivec3 anchor;
    vec3 offset;
    vec3 normal;
    vec3 unexaggerated_normal; // At a height scale of 1. Masks and the choice of top or side material use it.
    float elevation;           // Metres, before any exaggeration.
    float footprint;           // Metres that a pixel or a voxel covers: finer noise is filtered away.
    float facing;              // Cosine between the normal and the view direction.
    float curvature;           // -1 convex (ridge), 0 planar, 1 concave (gully).
    float depth;               // Metres below the open-air ground: positive in caves and under overhangs.
    vec4 micro_noise;          // Features up to 6 m.
    vec4 meso_noise;           // Features up to 90 m.
    vec4 macro_noise;          // Features up to 1.4 km.
};

// Phase of `point`, in periods, for a fixed-point `frequency` in periods per 2^32 m. Unsigned overflow drops the
// anchor's whole periods exactly, so precision at 10,000 km equals that at the origin.
vec3 compute_noise_phase(TerrainPoint point, uint frequency) {
    return (vec3(uvec3(point.anchor) * frequency) + point.offset * float(frequency)) * FIXED_POINT_SCALE;
}

float compute_noise_lod(TerrainPoint point, uint frequency) {
    return log2(point.footprint) + log2(float(frequency) * (FIXED_POINT_SCALE * TERRAIN_NOISE_TEXELS));
}

// The noise, from -1 to 1. It has faded to zero by the level where its largest features are one pixel wide.
vec4 sample_terrain_noise(TerrainPoint point, uint frequency, vec2 shift) {
    float level = compute_noise_lod(point, frequency);
    if (level > 5.0) return vec4(0.0);
    vec4 noise = textureLod(terrain_noise, compute_noise_phase(point, frequency).xz + shift, level) * 2.0 - 1.0;
    return noise * min(5.0 - level, 1.0);
}

// Smooth enough to be read at vertices.
vec4 sample_macro_noise(ivec3 anchor, vec3 offset, float footprint) {
    vec4 zero = vec4(0.0);
    TerrainPoint point =
        TerrainPoint(anchor, offset, zero.xyz, zero.xyz, 0.0, max(footprint, 1e-6), 1.0, 0.0, 0.0, zero, zero, zero);
    return sample_terrain_noise(point, 191237u, vec2(0.31, 0.77));
}

// Defaults: no cave, zero curvature, viewed along the normal, no exaggeration. Set `facing`, `curvature`, `depth` and
// `unexaggerated_normal` afterwards where they are known.
TerrainPoint make_terrain_point(ivec3 anchor, vec3 offset, vec3 normal, float elevation, float footprint,
                                vec4 macro_noise) {
    vec4 zero = vec4(0.0);
    TerrainPoint point = TerrainPoint(anchor, offset, normal, normal, elevation, max(footprint, 1e-6), 1.0, 0.0, 0.0,
                                      zero, zero, macro_noise);
    // Domain warping by the largest scale hides the tiling of the smaller ones.
    point.meso_noise = sample_terrain_noise(point, 2982617u, 0.012 * point.macro_noise.xy);
    point.micro_noise = sample_terrain_noise(point, 44278013u, 0.17 * point.macro_noise.yx);
    return point;
}

TerrainPoint make_terrain_point(ivec3 anchor, vec3 offset, vec3 normal, float elevation, float footprint) {
    return make_terrain_point(anchor, offset, normal, elevation, footprint,
                              sample_macro_noise(anchor, offset, footprint));
}

// Up to four types. Unused slots have zero weight.
struct TerrainBlend {
    uvec4 types;
    vec4 weights;
};

float get_type_weight(TerrainBlend blend, uint type) {
    return dot(blend.weights, vec4(equal(blend.types, uvec4(type))));
}

#endif
