#version 460
#extension GL_EXT_scalar_block_layout : require
// Aerial-perspective LUT by azimuth, elevation and distance: in-scattering divided by opacity. This ratio varies little
// along a ray, so few slices suffice. Opacity is computed per pixel.

#include "passes/sky/inscattering.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) writeonly uniform image3D output_lut;
layout(push_constant, scalar) uniform Params {
    vec3 sun_color;
    float sun_cos_zenith;
    float altitude;
    float haze;
} params;

const int STEPS_PER_SLICE = 3;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    ivec3 last = imageSize(output_lut) - 1;
    vec2 uv = vec2(texel) / vec2(last.xy);
    float signed_axis = 2.0 * uv.y - 1.0;
    Ray ray = Ray(params.altitude, decode_direction(uv.x, signed_axis * abs(signed_axis)),
                  make_sun_direction(params.sun_cos_zenith));
    float ray_length = max(compute_ray_length(ray), 0.1);

    vec3 light = vec3(0.0), throughput = vec3(1.0);
    float from = 0.0;
    for (int slice = 0; slice <= last.z; slice++) {
        // The minimum distance of 0.1 km avoids 0 / 0 in the first slice.
        float to = clamp(AERIAL_PERSPECTIVE_RANGE * get_step_start(slice, last.z), 0.1, ray_length);
        float stride = (to - from) / STEPS_PER_SLICE;
        for (int index = 0; index < STEPS_PER_SLICE; index++) {
            integrate_inscattering(ray, from + stride * float(index), from + stride * float(index + 1), params.haze,
                                   light, throughput);
        }
        from = to;
        imageStore(output_lut, ivec3(texel, slice),
                   vec4(min(params.sun_color * light / max(1.0 - throughput, 1e-6), 6e4), 1.0));
    }
}
