#version 460
#extension GL_EXT_scalar_block_layout : require
// Projects the sky-view LUT onto SH irradiance and computes the sun color for the forward pass. One workgroup.

#include "lib/sky_lighting.glsl"

const uint THREADS = 32;
layout(local_size_x = THREADS) in;

layout(binding = AUTO) uniform sampler2D transmittance;
layout(binding = AUTO) uniform sampler2D sky_view_lut;
layout(binding = AUTO, scalar) writeonly buffer Result { SkyLighting sky_lighting; };

layout(push_constant, scalar) uniform Params {
    vec3 to_sun;
    vec2 sun_azimuth;
    vec3 sun_color;
    vec3 ground_color;
    vec3 altitudes; // Minimum terrain altitude, the altitude of `sky_view_lut`, and maximum terrain altitude.
    vec2 height_scale_offset;
} params;

shared IrradianceSh rings[THREADS];

void accumulate_sh(inout IrradianceSh sum, IrradianceSh term) {
    sum = IrradianceSh(sum.constant + term.constant, sum.x + term.x, sum.y + term.y, sum.xx + term.xx, sum.xy + term.xy,
                  sum.yy + term.yy);
}

// SH projection of `light` from direction `d`. Up to order 2, max(c, 0) is 3/32 + c/2 + 15/32 c^2, where c = n.d; terms
// that are odd in z cancel by symmetry, and n.z^2 is 1 - n.x^2 - n.y^2.
IrradianceSh project_onto_sh(vec3 d, vec3 light) {
    vec3 squares = 15.0 / 32.0 * d * d;
    return IrradianceSh(light * (3.0 / 32.0 + squares.z), light * 0.5 * d.x, light * 0.5 * d.y,
                   light * (squares.x - squares.z), light * (15.0 / 16.0 * d.x * d.y), light * (squares.y - squares.z));
}

void main() {
    // Each thread takes half a ring of the upper hemisphere. All cells have the same solid angle, 2 pi / THREADS^2.
    float cos_zenith = (float(gl_LocalInvocationIndex) + 0.5) / THREADS;
    float horizon = compute_horizon_cos_zenith(params.altitudes.y);
    IrradianceSh sum = project_onto_sh(vec3(0.0), vec3(0.0));
    for (uint cell = 0; cell < THREADS; cell++) {
        vec3 direction = decode_direction(sin(radians(90.0) * (float(cell) + 0.5) / THREADS), cos_zenith);
        accumulate_sh(sum, project_onto_sh(direction,
            sample_sky_view_lut(sky_view_lut, vec2(1.0, 0.0), horizon, direction)
                                           * (2.0 / (THREADS * THREADS))));
    }
    rings[gl_LocalInvocationIndex] = sum;
    barrier();
    if (gl_LocalInvocationIndex != 0) return;
    for (uint ring = 1; ring < THREADS; ring++) accumulate_sh(sum, rings[ring]);

    vec3 sun[3];
    for (int level = 0; level < 3; level++) {
        sun[level] =
            params.sun_color * sample_sun_transmittance(transmittance, params.altitudes[level], params.to_sun.y);
    }
    vec3 ground_irradiance = sun[1] * max(params.to_sun.y, 0.0)
        + evaluate_irradiance_sh(sum, params.sun_azimuth, vec3(0.0, 1.0, 0.0));
    sky_lighting = SkyLighting(sum, params.to_sun, params.sun_azimuth, sun[0], sun[2], params.height_scale_offset,
        ground_irradiance,                 params.ground_color, horizon);
}
