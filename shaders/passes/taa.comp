#version 460
#extension GL_EXT_scalar_block_layout : require
// Temporal anti-aliasing (TAA): blends the resolved frame into the history (Karis 2014; neighborhood clipping after
// Playdead 2016).

#include "view.glsl"
#include "lib/color.glsl"
#include "lib/filter.glsl"
#include "lib/resolved.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) uniform sampler2D current;
layout(binding = AUTO) uniform sampler2D history;
layout(binding = AUTO) uniform sampler2D mesh_motion;
layout(binding = AUTO) writeonly uniform image2D next;
layout(binding = AUTO) uniform sampler2D current_coverage;
layout(binding = AUTO) uniform sampler2D history_coverage;
layout(binding = AUTO) writeonly uniform image2D next_coverage;

layout(push_constant, scalar) uniform Params {
    mat4 previous_from_ground; // Reprojects the heightfield while its height scale or origin changes.
    float history_weight;
    uvec2 mesh_area[2];        // Of `mesh_motion`: the first pixel that was drawn, and one past the last.
} params;

// Static frame: the history differs only by jitter, so reprojection and clipping are skipped.
layout(constant_id = AUTO) const bool IS_STATIC = false;
// Color is premultiplied by coverage, which is therefore filtered as a fourth channel.
layout(constant_id = AUTO) const bool HAS_COVERAGE = false;

// Disocclusion: history nearer than this fraction of the expected distance is rejected.
const float DISOCCLUSION = 0.9;
// History weight factor at a motion of 1 pixel per frame or more, since resampling blurs the history.
const float MOVING_WEIGHT = 0.8;
// Relative neighborhood contrast below this is quantization error of the packed target.
const float FLAT_CONTRAST_THRESHOLD = 0.03;
// History coverage this close to its neighborhood's range differs by filter error, and does not clip the color.
const float COVERAGE_TOLERANCE = 0.02;

vec3 convert_rgb_to_ycocg(vec3 c) {
    return vec3(0.25 * (c.r + c.b) + 0.5 * c.g, 0.5 * (c.r - c.b), 0.5 * c.g - 0.25 * (c.r + c.b));
}

vec3 convert_ycocg_to_rgb(vec3 c) {
    return vec3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z);
}

// Of color and coverage. Unlike `mix`, this form is exact where both inputs are equal.
vec4 blend_history(vec4 current_sample, vec4 history_sample, float history_weight) {
    float old_weight = history_weight * compute_karis_weight(history_sample.rgb);
    float new_weight = (1.0 - history_weight) * compute_karis_weight(current_sample.rgb);
    return current_sample + (history_sample - current_sample) * (old_weight / (old_weight + new_weight));
}

float fetch_coverage(sampler2D coverage, ivec2 pixel) {
    return HAS_COVERAGE ? texelFetch(coverage, pixel, 0).r : 1.0;
}

// In a flat neighborhood one bilinear tap replaces the five Catmull-Rom taps.
vec4 sample_history(sampler2D image, vec2 pixel, bool is_flat) {
    if (is_flat) return textureLod(image, pixel / camera.size, 0.0);
    return sample_catmull_rom(image, pixel, camera.size);
}

void store_result(ivec2 pixel, vec4 color_and_coverage, float packed_depth) {
    imageStore(next, pixel, vec4(color_and_coverage.rgb, packed_depth));
    if (HAS_COVERAGE) imageStore(next_coverage, pixel, color_and_coverage.aaaa);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), last = ivec2(camera.size) - 1;
    if (any(greaterThan(pixel, last))) return;
    vec4 current_sample = texelFetch(current, pixel, 0);
    vec4 color = vec4(current_sample.rgb, fetch_coverage(current_coverage, pixel));
    if (IS_STATIC && VIEW != VIEW_MOTION) {
        vec4 history_sample = vec4(texelFetch(history, pixel, 0).rgb, fetch_coverage(history_coverage, pixel));
        store_result(pixel, blend_history(color, history_sample, params.history_weight), current_sample.a);
        return;
    }

    // The 3 x 3 neighborhood gives the YCoCg AABB for history clipping. Its nearest depth gives the motion vector
    // (velocity dilation), so that edges move with their objects.
    vec4 low = vec4(convert_rgb_to_ycocg(current_sample.rgb), color.a), high = low;
    float nearest = current_sample.a;
    ivec2 nearest_pixel = pixel;
    for (int index = 0; index < 9; index++) {
        if (index == 4) continue;
        ivec2 neighbor = clamp(pixel + ivec2(index % 3, index / 3) - 1, ivec2(0), last);
        vec4 texel = texelFetch(current, neighbor, 0);
        vec4 value = vec4(convert_rgb_to_ycocg(texel.rgb), fetch_coverage(current_coverage, neighbor));
        low = min(low, value);
        high = max(high, value);
        nearest_pixel = texel.a > nearest ? neighbor : nearest_pixel;
        nearest = max(nearest, texel.a);
    }

    // In homogeneous form, so that the sky, at depth 0, is a direction.
    vec2 source = vec2(nearest_pixel) + 0.5;
    float depth = unpack_depth(nearest);
    vec4 point = vec4(compute_view_ray(source), depth / NEAR);
    vec4 previous_clip = camera.previous_clip_from_world * (depth > 0.0 ? params.previous_from_ground * point : point);
    vec2 motion = compute_motion_vector(previous_clip, source);
    float expected_depth = depth / previous_clip.w;
    if (all(greaterThanEqual(nearest_pixel, params.mesh_area[0]))
        && all(lessThan(nearest_pixel, params.mesh_area[1]))) {
        vec2 mesh_vector = texelFetch(mesh_motion, nearest_pixel, 0).xy;
        motion = mesh_vector.x < 0.5 * NO_MOTION ? mesh_vector : motion;
    }
    if (VIEW == VIEW_MOTION) {
        imageStore(next, pixel, vec4(motion, 0.0, current_sample.a));
        return;
    }

    vec2 previous_pixel = vec2(pixel) + 0.5 + motion;
    if (previous_clip.w > 0.0 && all(greaterThan(previous_pixel, vec2(0.0)))
        && all(lessThan(previous_pixel, camera.size))) {
        bool is_flat = all(lessThan(high.xyz - low.xyz, vec3(FLAT_CONTRAST_THRESHOLD * low.x)));
        vec4 history_sample = sample_history(history, previous_pixel, is_flat);
        float previous_coverage = HAS_COVERAGE ? sample_history(history_coverage, previous_pixel, is_flat).r : 1.0;
        vec4 middle = 0.5 * (low + high);
        vec4 offset = vec4(convert_rgb_to_ycocg(history_sample.rgb), previous_coverage) - middle;
        vec4 excess = abs(offset) / (0.5 * (high - low) + vec4(vec3(1e-6), COVERAGE_TOLERANCE));
        vec4 clipped = middle + offset / max(max(max(excess.x, excess.y), max(excess.z, excess.w)), 1.0);
        clipped = vec4(max(convert_ycocg_to_rgb(clipped.xyz), 0.0), clamp(clipped.a, low.a, high.a));

        float weight = params.history_weight * mix(1.0, MOVING_WEIGHT, min(length(motion), 1.0));
        color = blend_history(color, clipped,
                              DISOCCLUSION * unpack_depth(history_sample.a) > expected_depth ? 0.0 : weight);
    }
    store_result(pixel, color, nearest);
}
