#version 460
#extension GL_EXT_scalar_block_layout : require
// Sky-view LUT (Hillaire 2020): sky radiance above the horizon at one altitude.

#include "passes/sky/inscattering.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) writeonly uniform image2D output_lut;
layout(push_constant, scalar) uniform Params {
    vec3 sun_color;
    float sun_cos_zenith;
    float altitude;
    float haze;
} params;

const int STEPS = 32;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 uv = vec2(texel) / vec2(imageSize(output_lut) - 1);
    float cos_zenith = decode_cos_zenith(uv.y, compute_horizon_cos_zenith(params.altitude));
    Ray ray = Ray(params.altitude, decode_direction(uv.x, cos_zenith), make_sun_direction(params.sun_cos_zenith));
    float ray_length = intersect_altitude_shell(ATMOSPHERE_HEIGHT, params.altitude, cos_zenith);

    vec3 light = vec3(0.0), throughput = vec3(1.0);
    for (int index = 0; index < STEPS; index++) {
        integrate_inscattering(ray, ray_length * get_step_start(index, STEPS),
                               ray_length * get_step_start(index + 1, STEPS), params.haze, light, throughput);
    }
    imageStore(output_lut, texel, vec4(min(light * params.sun_color, 6e4), 1.0));
}
