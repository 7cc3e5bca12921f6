#version 460
#extension GL_EXT_scalar_block_layout : require
// Multiple-scattering LUT by sun zenith angle and altitude (Hillaire 2020, section 5.5). Assumes that multiply
// scattered light is isotropic and locally uniform, so that all orders sum as a geometric series.

#include "passes/sky/march.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) writeonly uniform image2D output_lut;
layout(push_constant, scalar) uniform Params { vec3 ground_color; float haze; } params;

const int DIRECTIONS = 32;
const int STEPS = 16;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 uv = vec2(texel) / vec2(imageSize(output_lut) - 1);
    float signed_axis = 2.0 * uv.x - 1.0;
    Ray ray = Ray(max(decode_altitude(uv.y), 0.01), vec3(0.0), make_sun_direction(signed_axis * abs(signed_axis)));

    // Spherical means of the second-order radiance and of the transfer factor (f_ms) between orders.
    vec3 second_order = vec3(0.0), transfer_factor = vec3(0.0);
    for (int direction_index = 0; direction_index < DIRECTIONS; direction_index++) {
        float cos_zenith = 2.0 * (float(direction_index) + 0.5) / DIRECTIONS - 1.0;
        float angle = 2.399963 * float(direction_index);
        ray.direction = vec3(cos(angle), 0.0, sin(angle)) * sqrt(1.0 - cos_zenith * cos_zenith)
            + vec3(0.0, cos_zenith, 0.0);
        float ray_length = compute_ray_length(ray);
        vec3 throughput = vec3(1.0), on_ground;
        for (int index = 0; index < STEPS; index++) {
            MarchStep segment = evaluate_march_step(ray, ray_length * get_step_start(index, STEPS),
                                                    ray_length * get_step_start(index + 1, STEPS), params.haze);
            vec3 scattered =
                throughput * segment.integrated_transmittance * (segment.medium.rayleigh + segment.medium.mie);
            // A sun of energy 1 delivers pi, which spreads over 4 pi.
            second_order += 0.25 * scattered * segment.sunlight;
            transfer_factor += scattered;
            throughput *= segment.throughput;
            on_ground = segment.sunlight * max(segment.sun_cos_zenith, 0.0);
        }
        if (intersects_planet(ray)) second_order += throughput * on_ground * params.ground_color;
    }
    imageStore(output_lut, texel, vec4(second_order / (DIRECTIONS - transfer_factor), 1.0));
}
