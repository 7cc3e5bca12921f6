// Sun and sky lighting of the terrain. Colors are in units of light energy: the radiance of a white Lambertian surface
// that faces the light.
#ifndef SKY_LIGHTING_GLSL
#define SKY_LIGHTING_GLSL

#include "lib/atmosphere.glsl"

// SH irradiance as a quadratic in the normal, where x is the sun's azimuth and y is up. These are the spherical
// harmonics up to order 2 (Ramamoorthi and Hanrahan 2001) that are nonzero for a mirror-symmetric sky.
struct IrradianceSh {
    vec3 constant;
    vec3 x;
    vec3 y;
    vec3 xx;
    vec3 xy;
    vec3 yy;
};

struct SkyLighting {
    IrradianceSh sky;
    vec3 to_sun;
    vec2 sun_azimuth;         // The unit X and Z toward the sun.
    vec3 sun_color_low;       // Sun color at the minimum terrain height; `sun_color_high` is at the maximum.
    vec3 sun_color_high;
    vec2 height_scale_offset; // Scale and offset from world Y to the blend factor between them.
    vec3 ground_irradiance;   // Sun plus sky irradiance on a horizontal surface.
    vec3 ground_color;
    float horizon;            // Zenith cosine of the sky-view LUT's first row.
};

vec3 evaluate_irradiance_sh(IrradianceSh sky, vec2 sun_azimuth, vec3 normal) {
    float x = dot(normal.xz, sun_azimuth), y = normal.y;
    return max(sky.constant + x * (sky.x + x * sky.xx + y * sky.xy) + y * (sky.y + y * sky.yy), 0.0);
}

// Sky radiance without the sun's disc. Directions below the horizon clamp to the horizon.
vec3 sample_sky_view_lut(sampler2D lut, vec2 sun_azimuth, float horizon, vec3 direction) {
    return sample_lut(lut, vec2(encode_azimuth(direction, sun_azimuth), encode_cos_zenith(direction.y, horizon)));
}

#endif
