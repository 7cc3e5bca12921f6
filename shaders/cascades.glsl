// Samples the sun's cascaded shadow maps (CSM) with PCF and PCSS.

#include "view.glsl"

const uint CASCADE_COUNT = 4;
// Texels along a side.
const uint CASCADE_SIZE = 2048;
// Fraction of a cascade's depth over which it blends into the next.
const float CASCADE_BLEND = 0.1;
// The largest radius of a penumbra, in texels.
const float MAX_PENUMBRA_TEXELS = 12.0;
// Penumbra radius per metre of blocker distance: the sun's angular radius, times 1.5 for its aureole.
const float PENUMBRA_GROWTH = 0.007;
// Metres. With larger texels the PCF kernel is as wide as the penumbra of any blocker within 60 m.
const float MAX_PCSS_TEXEL_SIZE = 0.3;

struct Cascades {
    mat3 light_from_world;       // A rotation; Z points to the sun.
    vec4 split_distances;        // Metres along the view axis.
    vec4 scales[CASCADE_COUNT];  // From light space to texture coordinates and depth; `w` is a texel's side in metres.
    vec4 offsets[CASCADE_COUNT]; // `w` is 1 if the cascade holds any caster.
};

layout(binding = AUTO, scalar) uniform CascadesBlock { Cascades cascades; };
layout(binding = AUTO) uniform sampler2DArrayShadow shadow_maps;
// `shadow_maps` without depth comparison, for the PCSS blocker search.
layout(binding = AUTO) uniform sampler2DArray shadow_depths;

layout(constant_id = AUTO) const bool HAS_CASCADES = true;

// Percentage-closer filtering (PCF): a 3 x 3 tent kernel from four bilinear comparisons (Castano 2013).
float sample_shadow_pcf(vec3 coordinates, float layer) {
    vec2 texel = coordinates.xy * CASCADE_SIZE + 0.5;
    vec2 base = floor(texel) - 0.5, f = fract(texel);
    vec2 low_weight = 3.0 - 2.0 * f, high_weight = 1.0 + 2.0 * f;
    vec2 low = (base + (2.0 - f) / low_weight - 1.0) / CASCADE_SIZE;
    vec2 high = (base + f / high_weight + 1.0) / CASCADE_SIZE;
    // There is one level, so the implicit derivatives do not matter in a branch.
    return (low_weight.x * low_weight.y * texture(shadow_maps, vec4(low, layer, coordinates.z)) +
            high_weight.x * low_weight.y * texture(shadow_maps, vec4(high.x, low.y, layer, coordinates.z)) +
            low_weight.x * high_weight.y * texture(shadow_maps, vec4(low.x, high.y, layer, coordinates.z)) +
            high_weight.x * high_weight.y * texture(shadow_maps, vec4(high, layer, coordinates.z))) / 16.0;
}

// Percentage-closer soft shadows (PCSS, Fernando 2005): widens `pcf_visibility` by the mean blocker distance.
// `depth_gradient` is the receiver-plane depth bias per texel, which prevents self-shadowing under a wide kernel.
// `texels_per_depth` is the map's depth range in texels.
float sample_shadow_pcss(float pcf_visibility, vec3 coordinates, float layer, vec2 depth_gradient,
                         float texels_per_depth, float noise) {
    vec2 direction = vec2(cos(6.2831853 * noise), sin(6.2831853 * noise));
    float blocker_distance_sum = 0.0, blocker_count = 0.0;
    for (int tap = 0; tap < 4; tap++, direction = vec2(-direction.y, direction.x)) {
        float search_radius = MAX_PENUMBRA_TEXELS * (tap % 2 == 0 ? 0.8 : 0.4);
        float stored_depth =
            textureLod(shadow_depths, vec3(coordinates.xy + direction * (search_radius / CASCADE_SIZE), layer), 0.0).r;
        float blocker_distance =
            (stored_depth - coordinates.z - search_radius * dot(direction, depth_gradient)) * texels_per_depth;
        // Reject blockers closer than 4 times `search_radius`: they are adjacent terrain of the receiver.
        if (blocker_distance > 4.0 * search_radius) blocker_distance_sum += blocker_distance, blocker_count += 1.0;
    }
    // Early-out for most pixels: fully lit, fully shadowed, or a penumbra within the PCF kernel.
    float radius = min(PENUMBRA_GROWTH * blocker_distance_sum / max(blocker_count, 1.0), MAX_PENUMBRA_TEXELS);
    if (radius < 1.5 || (blocker_count == 4.0 && pcf_visibility == 0.0)) return pcf_visibility;

    // Vogel disk: equal-area steps, rotated by the golden angle.
    const int TAPS = 10;
    const mat2 GOLDEN_ROTATION = mat2(-0.7373688, 0.6754903, -0.6754903, -0.7373688);
    float lit = 0.0;
    for (int tap = 0; tap < TAPS; tap++, direction = GOLDEN_ROTATION * direction) {
        vec2 offset = direction * (radius * sqrt((float(tap) + 0.5) / TAPS));
        float depth = coordinates.z + dot(offset, depth_gradient) + radius / texels_per_depth;
        lit += texture(shadow_maps, vec4(coordinates.xy + offset / CASCADE_SIZE, layer, depth));
    }
    return mix(pcf_visibility, lit / TAPS, smoothstep(1.5, 2.5, radius));
}

// Returns 1 if lit and 0 if shadowed. `normal` is the geometric normal.
float sample_cascade_visibility(vec3 position, vec3 normal, float noise, bool use_pcss) {
    if (!HAS_CASCADES) return 1.0;
    // Dithered cascade blending: near a split, a growing fraction of pixels selects the next cascade.
    float depth = dot(position, camera.forward) * (1.0 + CASCADE_BLEND * noise);
    uint index = uint(dot(step(cascades.split_distances, vec4(depth)), vec4(1.0)));
    if (index == CASCADE_COUNT || cascades.offsets[index].w == 0.0) return 1.0;

    // Normal-offset bias: the kernel radius times the sine of the angle to the sun. Prevents shadow acne with little
    // peter-panning.
    vec4 scale = cascades.scales[index];
    vec3 light_normal = cascades.light_from_world * normal;
    vec3 point = cascades.light_from_world * position
        + light_normal * (scale.w * (2.0 * length(light_normal.xy) + 0.3));
    vec3 coordinates = point * scale.xyz + cascades.offsets[index].xyz;
    float pcf_visibility = sample_shadow_pcf(coordinates, index);
    if (!use_pcss || scale.w > MAX_PCSS_TEXEL_SIZE) return pcf_visibility;
    float texel_depth = scale.w * scale.z;
    return sample_shadow_pcss(pcf_visibility, coordinates, index,
                              -light_normal.xy / max(light_normal.z, 0.05) * texel_depth, 1.0 / texel_depth, noise);
}
