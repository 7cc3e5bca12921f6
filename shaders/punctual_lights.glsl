// Forward+ shading of punctual lights: a fragment iterates over the intersection of its tile's light mask and its
// Z-bin's index range (Drobot 2017).

#include "view.glsl"
#include "lib/brdf.glsl"
#include "lib/light.glsl"

struct LightLookup {
    LightGrid grid;
    uint z_bins[Z_BIN_COUNT]; // Z-bins: the first light index and the end index, 16 bits each.
};

layout(binding = AUTO, scalar) uniform LightLookupBlock { LightLookup light_lookup; };
layout(binding = AUTO, scalar) readonly buffer Lights { PunctualLight lights[]; };
layout(binding = AUTO, scalar) readonly buffer LightMasks { uint light_masks[]; };

layout(constant_id = AUTO) const bool HAS_PUNCTUAL_LIGHTS = true;
layout(constant_id = AUTO) const bool HAS_SPOTS = true;

vec3 evaluate_punctual_light(Brdf brdf, vec3 position, uint index) {
    vec3 to_light = lights[index].position - position;
    float distance_squared = max(dot(to_light, to_light), 1e-6);
    float range_fraction_squared = distance_squared * lights[index].inverse_range_squared;
    if (range_fraction_squared >= 1.0 || dot(to_light, brdf.normal) <= 0.0) return vec3(0.0);

    float inverse_distance = inversesqrt(distance_squared);
    to_light *= inverse_distance;
    float falloff = (1.0 - range_fraction_squared * range_fraction_squared) * inverse_distance;
    if (HAS_SPOTS) {
        falloff *= clamp(lights[index].cone_offset - dot(to_light, lights[index].direction) * lights[index].cone_scale,
                         0.0, 1.0);
    }
    return lights[index].color * (falloff * falloff) * evaluate_brdf(brdf, to_light);
}

// Returns the summed radiance of the point and spot lights, and in `w` the number of lights evaluated.
vec4 accumulate_punctual_lights(Brdf brdf, vec3 position, vec2 pixel) {
    if (!HAS_PUNCTUAL_LIGHTS) return vec4(0.0);
    LightGrid grid = light_lookup.grid;
    uint z_bin =
        uint(clamp(log2(dot(position, position)) * grid.z_bin_scale + grid.z_bin_offset, 0.0, Z_BIN_COUNT - 1));
    uint range = light_lookup.z_bins[z_bin];
    uint first = range & 0xFFFF, end = range >> 16;
    uvec2 tile = uvec2(pixel) / LIGHT_TILE_SIZE;
    uint base = (tile.y * grid.tile_count.x + tile.x) * grid.word_count;

    vec4 sum = vec4(0.0);
    for (uint start = first & ~31u; start < end; start += 32) {
        uint mask = light_masks[base + start / 32];
        mask &= ~0u << (max(first, start) - start);
        mask &= ~0u >> (start + 32 - min(end, start + 32));
        for (; mask != 0; mask &= mask - 1) {
            sum += vec4(evaluate_punctual_light(brdf, position, start + findLSB(mask)), 1.0);
        }
    }
    return sum;
}
