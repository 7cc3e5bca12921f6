#version 460
#extension GL_EXT_scalar_block_layout : require
// Auto exposure: measures the frame's luminance and adapts `gain` toward its target. One workgroup.

#include "lib/color.glsl"

const uint THREADS = 64;
layout(local_size_x = THREADS) in;

layout(binding = AUTO) uniform sampler2D frame;
layout(binding = AUTO, scalar) buffer Exposure { float gain; };
layout(binding = AUTO) uniform sampler2D frame_coverage;
// `frame` is premultiplied by `frame_coverage`, and the background is not metered.
layout(constant_id = AUTO) const bool HAS_COVERAGE = false;
// Adaptation fraction for this frame: 1 after a history reset.
layout(push_constant, scalar) uniform Params { float rate; } params;

// A mean luminance of REFERENCE_LUMINANCE maps to KEY.
const float REFERENCE_LUMINANCE = 0.2;
const float KEY = 0.135;
// Compensated fraction of the deviation from REFERENCE_LUMINANCE, in stops. Below 1, night stays dark.
const float ADAPTATION = 0.75;
// Only snow and salt exceed this luminance. Above it compensation is divided by 3, so that they stay white.
const float HIGH_KEY_LUMINANCE = 0.5;
// Metering weight of sky pixels, relative to terrain.
const float SKY_WEIGHT = 0.25;

shared vec2 sums[THREADS];

// Center-weighted mean of sqrt(luminance), squared, with luminance clamped to `limit`. The square root limits the
// influence of both shadows and sky.
float measure_luminance(float limit) {
    vec2 sum = vec2(0.0);
    for (uint row = 0; row < THREADS; row++) {
        vec2 uv = (vec2(gl_LocalInvocationIndex, row) + 0.5) / THREADS;
        vec4 texel = textureLod(frame, uv, 0.0);
        float weight = texel.a > 0.0 ? 1.0 : SKY_WEIGHT;
        if (HAS_COVERAGE) {
            weight = textureLod(frame_coverage, uv, 0.0).r;
            texel.rgb = unpremultiply_color(texel.rgb, weight);
        }
        weight *= 1.0 - 1.5 * dot(uv - 0.5, uv - 0.5);
        sum += weight * vec2(sqrt(clamp(compute_luminance(texel.rgb), 1e-6, limit)), 1.0);
    }
    barrier();
    sums[gl_LocalInvocationIndex] = sum;
    barrier();
    sum = vec2(0.0);
    for (uint thread = 0; thread < THREADS; thread++) sum += sums[thread];
    return sum.y > 0.0 ? (sum.x / sum.y) * (sum.x / sum.y) : REFERENCE_LUMINANCE;
}

void main() {
    // The second pass clamps the sun's disc, which would cause a jump whenever a grid sample hits it.
    float brightness = measure_luminance(16.0 * measure_luminance(6e4));
    if (gl_LocalInvocationIndex != 0) return;

    float stops = log2(min(brightness, HIGH_KEY_LUMINANCE) / REFERENCE_LUMINANCE)
        + max(log2(brightness / HIGH_KEY_LUMINANCE), 0.0) / 3.0;
    float target_log_gain = log2(KEY / REFERENCE_LUMINANCE) - ADAPTATION * stops;
    gain = exp2(params.rate == 1.0 ? target_log_gain : mix(log2(gain), target_log_gain, params.rate));
}
