#version 460
#extension GL_EXT_scalar_block_layout : require
// Transmittance LUT by altitude and zenith angle, for directions above the horizon.

#include "lib/atmosphere.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) writeonly uniform image2D output_lut;
layout(push_constant, scalar) uniform Params { float haze; } params;

const int STEPS = 48;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 uv = vec2(texel) / vec2(imageSize(output_lut) - 1);
    float altitude = decode_altitude(uv.y), cos_zenith = decode_cos_zenith(uv.x, compute_horizon_cos_zenith(altitude));
    float ray_length = intersect_altitude_shell(ATMOSPHERE_HEIGHT, altitude, cos_zenith);

    // Quadratic step spacing, since density falls along the ray.
    vec3 optical_depth = vec3(0.0);
    for (int index = 0; index < STEPS; index++) {
        float t = (float(index) + 0.5) / STEPS;
        optical_depth += sample_medium(compute_altitude_along_ray(altitude, cos_zenith, ray_length * t * t),
                                       params.haze).extinction * (2.0 * t * ray_length / STEPS);
    }
    imageStore(output_lut, texel, vec4(exp(-optical_depth), 1.0));
}
