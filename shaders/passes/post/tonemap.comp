#version 460
#extension GL_EXT_scalar_block_layout : require
// Resamples the frame to the output size, then applies color grading, tone mapping and sRGB encoding. Disabled steps
// are removed by specialization.

#include "view.glsl"
#include "lib/color.glsl"
#include "lib/filter.glsl"
#include "lib/noise.glsl"
#include "lib/tone_mappers.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) uniform sampler2D frame;
layout(binding = AUTO) writeonly uniform image2D output_image;
layout(binding = AUTO) uniform sampler2D bloom;
layout(binding = AUTO, scalar) readonly buffer Exposure { float gain; };
layout(binding = AUTO) uniform sampler2D frame_coverage;

layout(push_constant, scalar) uniform Params {
    mat3 color_matrix; // White balance and saturation.
    float manual_gain;
    float bloom;
    float contrast;
    float shadows;
    float sharpen;
    vec3 background;   // Linear, display-referred.
} params;

const uint LINEAR = 0;
const uint AGX = 1;
const uint PBR_NEUTRAL = 2;

// Float output without tone mapping, with alpha 1 on a surface and 0 on sky.
layout(constant_id = AUTO) const bool SKIP_TONEMAP = false;
// The frame is smaller or larger than the output.
layout(constant_id = AUTO) const bool MAGNIFY = false;
layout(constant_id = AUTO) const bool MINIFY = false;
layout(constant_id = AUTO) const bool ENABLE_SHARPEN = false;
layout(constant_id = AUTO) const bool ENABLE_BLOOM = false;
layout(constant_id = AUTO) const bool ENABLE_EXPOSURE = false;
layout(constant_id = AUTO) const bool ENABLE_COLOR_MATRIX = false;
layout(constant_id = AUTO) const bool ENABLE_CONTRAST = false;
layout(constant_id = AUTO) const uint TONE_MAPPER = 0;
layout(constant_id = AUTO) const bool ENABLE_DITHER = false;
layout(constant_id = AUTO) const bool ENABLE_SHADOW_LIFT = false;
// `frame` is premultiplied by `frame_coverage`, and `params.background` is composited after tone mapping.
layout(constant_id = AUTO) const bool HAS_COVERAGE = false;

// The luminance that gets half of the shadows' lift.
const float SHADOW_LIFT_LUMINANCE = 0.01;

vec4 resample_image(sampler2D image, ivec2 pixel) {
    vec2 size = vec2(imageSize(output_image)), uv = (vec2(pixel) + 0.5) / size;
    if (MAGNIFY) return max(sample_catmull_rom(image, uv * camera.size, camera.size), 0.0);
    if (!MINIFY) return texelFetch(image, pixel, 0);
    // Four bilinear taps, spread so that with their own width they span the output pixel.
    vec2 tap_offset = 0.5 * (1.0 / size - 1.0 / camera.size);
    return 0.25
        * (textureLod(image, uv - tap_offset, 0.0) + textureLod(image, uv + vec2(tap_offset.x, -tap_offset.y), 0.0)
           + textureLod(image, uv + tap_offset, 0.0) + textureLod(image, uv - vec2(tap_offset.x, -tap_offset.y), 0.0));
}

// An unsharp mask on luminance that stays within the range of the four neighbors, so that edges get no halo.
vec3 sharpen_color(vec3 color, vec2 uv) {
    vec2 tap_offset = max(1.0 / camera.size, 1.0 / vec2(imageSize(output_image)));
    float center = max(compute_luminance(color), 1e-9), low = center, high = center, mean = 0.0;
    for (int side = 0; side < 4; side++) {
        vec2 neighbor_uv = uv + tap_offset * (side < 2 ? vec2(2 * side - 1, 0) : vec2(0, 2 * side - 5));
        ivec2 neighbor = clamp(ivec2(neighbor_uv * camera.size), ivec2(0), ivec2(camera.size) - 1);
        float value = compute_luminance(texelFetch(frame, neighbor, 0).rgb);
        // The background counts as equal to the center, so that it does not brighten silhouettes.
        if (HAS_COVERAGE) value += center * (1.0 - texelFetch(frame_coverage, neighbor, 0).r);
        low = min(low, value);
        high = max(high, value);
        mean += 0.25 * value;
    }
    // An isolated pixel is its own extremum, so the range is extended by 10%.
    return color * clamp(1.0 + params.sharpen * (center - mean) / (0.5 * (center + mean)), 0.9 * low / center,
                         1.1 * high / center);
}

// From scene-referred to display-referred linear color.
vec3 apply_grading_and_tonemap(vec3 color, vec2 uv) {
    if (ENABLE_SHARPEN) color = sharpen_color(color, uv);
    if (ENABLE_BLOOM) color = mix(color, textureLod(bloom, uv, 0.0).rgb, params.bloom);
    if (ENABLE_EXPOSURE) color *= gain * params.manual_gain;
    if (ENABLE_COLOR_MATRIX) color = max(params.color_matrix * color, 0.0);
    if (ENABLE_CONTRAST) color *= pow(max(compute_luminance(color), 1e-9) / MIDDLE_GRAY, params.contrast - 1.0);
    if (ENABLE_SHADOW_LIFT) {
        color *= exp2(params.shadows * SHADOW_LIFT_LUMINANCE / (SHADOW_LIFT_LUMINANCE + compute_luminance(color)));
    }
    return TONE_MAPPER == AGX ? tonemap_agx(color) : TONE_MAPPER == PBR_NEUTRAL ? tonemap_pbr_neutral(color) : color;
}

// Static triangular (TPDF) dither of +-1 8-bit step. The amplitude falls to 0 at black and white.
vec3 apply_dither(vec3 encoded, ivec2 pixel) {
    uint bits = compute_hash(pixel, 0);
    float noise = (float(bits >> 16) - float(bits & 0xFFFF)) / 65536.0;
    return encoded + noise * min(min(encoded, 1.0 - encoded), 1.0 / 255.0);
}

vec3 compute_display_color(vec4 value, ivec2 pixel) {
    if (VIEW == VIEW_NORMAL) return value.a > 0.0 ? 0.5 + 0.5 * value.rgb : vec3(0.0);
    if (VIEW == VIEW_POSITION) return fract(value.rgb / 100.0);
    if (VIEW == VIEW_MOTION) return vec3(0.5 + value.rg / 16.0, 0.5);
    float coverage = HAS_COVERAGE ? resample_image(frame_coverage, pixel).r : 1.0;
    vec2 uv = (vec2(pixel) + 0.5) / vec2(imageSize(output_image));
    vec3 color = clamp(apply_grading_and_tonemap(unpremultiply_color(value.rgb, coverage), uv), 0.0, 1.0);
    coverage = min(coverage, 1.0); // Catmull-Rom overshoots.
    vec3 encoded = encode_srgb(HAS_COVERAGE ? mix(params.background, color, coverage) : color);
    return ENABLE_DITHER ? mix(encoded, apply_dither(encoded, pixel), coverage) : encoded;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(output_image)))) return;
    vec4 value = resample_image(frame, pixel);
    imageStore(output_image, pixel,
               SKIP_TONEMAP ? vec4(value.rgb, value.a > 0.0) : vec4(compute_display_color(value, pixel), 1.0));
}
