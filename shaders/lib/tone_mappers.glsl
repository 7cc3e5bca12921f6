// Curves from linear scene light to linear display light, both in Rec. 709.
#ifndef TONE_MAPPERS_GLSL
#define TONE_MAPPERS_GLSL

const float MIDDLE_GRAY = 0.18;

// Sobotka's AgX, with Wrensch's polynomial for its sigmoid (2023). The channels are mixed a little before the curve
// and unmixed after it, so that a bright, pure color goes to white without changing hue.
vec3 tonemap_agx(vec3 color) {
    const mat3 INSET =
        mat3(0.8424791, 0.0423282, 0.0423757, 0.0784336, 0.8784686, 0.0784336, 0.0792237, 0.0791661, 0.8791430);
    const mat3 OUTSET =
        mat3(1.1968790, -0.0528969, -0.0529716, -0.0980209, 1.1519031, -0.0980435, -0.0990297, -0.0989612, 1.1510737);
    // The curve spans 10 stops below middle gray and 6.5 above.
    vec3 x = clamp((log2(max(INSET * color, 1e-10) / MIDDLE_GRAY) + 10.0) / 16.5, 0.0, 1.0);
    vec3 curved = -0.00232 + x * (0.1191 + x * (0.4298 + x * (-6.868 + x * (31.96 + x * (-40.14 + x * 15.5)))));
    return pow(max(OUTSET * curved, 0.0), vec3(2.2));
}

// Khronos PBR Neutral (2024). Subtracts the 4% dielectric Fresnel reflection and compresses only highlights.
vec3 tonemap_pbr_neutral(vec3 color) {
    const float F90 = 0.04, KNEE = 0.8 - F90, DESATURATION = 0.15;
    float min_channel = min(min(min(color.r, color.g), color.b), 2.0 * F90);
    color -= min_channel - min_channel * min_channel / (4.0 * F90);

    float peak = max(max(color.r, color.g), color.b);
    if (peak <= KNEE) return color;
    float compressed_peak = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3(compressed_peak), color * (compressed_peak / peak),
               1.0 / (DESATURATION * (peak - compressed_peak) + 1.0));
}

#endif
