#version 460
#extension GL_EXT_scalar_block_layout : require
// Shades the boundary skirt with horizontal rock strata, as in a block diagram. The strata are procedural, not data.

#include "lighting.glsl"
#include "lib/noise.glsl"

layout(location = 0) centroid in vec4 position_and_stratum;
layout(location = 1) flat in vec2 outward;

layout(location = 0) out vec4 color;

const vec3 DARK_STRATUM_COLOR = vec3(0.13, 0.105, 0.08);
const vec3 LIGHT_STRATUM_COLOR = vec3(0.27, 0.23, 0.175);

// In 0..1. Fades to the mean where strata are thinner than a pixel.
float compute_stratum_brightness(float stratum) {
    uint stratum_index = uint(max(stratum, 0.0));
    float width = fwidth(stratum);
    float brightness = mix(hash_to_unit(compute_hash(stratum_index)), hash_to_unit(compute_hash(stratum_index + 1)),
                           smoothstep(0.95 - width, 1.0, fract(stratum)));
    return mix(brightness, 0.5, smoothstep(0.3, 1.0, width));
}

void main() {
    float stratum = position_and_stratum.w;
    vec3 albedo = mix(DARK_STRATUM_COLOR, LIGHT_STRATUM_COLOR,
                      0.65 * compute_stratum_brightness(stratum) + 0.35 * compute_stratum_brightness(4.3 * stratum));
    vec3 normal = vec3(outward.x, 0.0, outward.y);
    // The skirt is below the terrain's edge, so its shadow is sampled 1.5 texels outward, past the edge's filter
    // footprint.
    vec3 position = position_and_stratum.xyz;
    float sun_visibility = sample_sun_visibility(position + 1.5 * normal * visibility_windows.spacing.xxy);
    color = shade_surface(gl_FragCoord.xy, Surface(position, normal, normal, albedo, 1.0, 0.0, 1.0, sun_visibility));
}
