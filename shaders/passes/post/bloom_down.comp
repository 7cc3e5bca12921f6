#version 460
#extension GL_EXT_scalar_block_layout : require
// Bloom downsampling, with a kernel wide enough that a moving highlight does not flicker.

#include "lib/color.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) uniform sampler2D source;
layout(binding = AUTO) writeonly uniform image2D destination;
layout(binding = AUTO, scalar) readonly buffer Exposure { float gain; };
layout(push_constant, scalar) uniform Params { float manual_gain; } params;

// Relative to display white. Unclamped, the sun's disc would dominate the bloom.
const float MAX_LUMINANCE = 400.0;

vec3 sample_clamped_color(vec2 uv) {
    vec3 color = textureLod(source, uv, 0.0).rgb;
    return color / max(compute_luminance(color) * gain * params.manual_gain / MAX_LUMINANCE, 1.0);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(destination)))) return;
    vec2 size = vec2(imageSize(destination)), uv = (vec2(pixel) + 0.5) / size;
    // Four bilinear taps cover 4 x 4 texels: the pixel's footprint at 4x reduction, and a border too at 2x.
    vec2 tap_offset = max(0.25 / size, 0.75 / vec2(textureSize(source, 0)));
    imageStore(destination, pixel,
               vec4(0.25 * (sample_clamped_color(uv - tap_offset) + sample_clamped_color(uv + tap_offset)
                            + sample_clamped_color(uv + vec2(tap_offset.x, -tap_offset.y))
                            + sample_clamped_color(uv - vec2(tap_offset.x, -tap_offset.y))), 1.0));
}
