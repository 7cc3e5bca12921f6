// MSAA resolve: averages a pixel's samples, composites sky, aerial perspective and water, and stores the nearest depth.
// The includer defines `fetch_color` and `fetch_depth`.

#include "lib/color.glsl"
#include "lib/resolved.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) writeonly uniform image2D resolved;
layout(binding = AUTO) writeonly uniform image2D resolved_coverage;
layout(push_constant, scalar) uniform Params { vec3 background; } params;
layout(constant_id = AUTO) const uint SAMPLE_COUNT = 1;
// Leave the background out of `resolved`, which is then premultiplied by `resolved_coverage`.
layout(constant_id = AUTO) const bool HAS_COVERAGE = false;

// Vulkan's standard sample locations for 1, 2, 4 and 8 samples, in sixteenths of a pixel.
vec2 get_sample_position(int index) {
    const vec2 SAMPLE_POSITIONS[] = {
        {8, 8},
        {12, 12}, {4, 4},
        {6, 2}, {14, 6}, {2, 10}, {10, 14},
        {9, 5}, {7, 11}, {13, 9}, {5, 3}, {3, 13}, {1, 7}, {11, 15}, {15, 1},
    };
    return SAMPLE_POSITIONS[SAMPLE_COUNT - 1 + index] / 16.0;
}

#include "passes/sky/aerial_perspective.glsl"
#include "passes/water.glsl"

// Samples whose depths differ by more than this ratio are of different surfaces.
const float DEPTH_EDGE = 1.05;

// Sums over some of a pixel's samples.
struct Layer {
    vec4 color;    // Weighted, with the weight in `a`.
    vec3 position; // In the pixel, and depth. Depth is linear on screen, so the mean lies on the surface.
    float count;
};

// Applies sky, aerial perspective and water to a surface of `color` at `depth`. At depth 0 there is no surface and
// `color` is the background, of which `background_fraction` remains in the result.
vec3 composite_atmosphere(vec3 color, vec2 position, inout float depth, out float background_fraction) {
    vec3 ray = compute_view_ray(position), direction = normalize(ray), result = color;
    float metres = length(ray) * NEAR / max(depth, 1e-20), opacity = float(depth > 0.0);
    if (HAS_SKY) {
        opacity *= smoothstep(-1.0, -0.75, -metres / atmosphere.fade_distance);
        if (opacity > 0.0) result = opacity * apply_aerial_perspective(color, direction, metres);
        else if (depth > 0.0) result = vec3(0.0);
        if (opacity < 1.0) result += (1.0 - opacity) * shade_sky(direction, depth == 0.0);
    }
    background_fraction = float(depth == 0.0);
    return HAS_WATER ? composite_water(result, color, opacity, position, depth, background_fraction) : result;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(resolved)))) return;

    float depths[SAMPLE_COUNT], nearest = 0.0, farthest = 1.0;
    for (int index = 0; index < SAMPLE_COUNT; index++) {
        depths[index] = fetch_depth(pixel, index);
        nearest = max(nearest, depths[index]);
        farthest = min(farthest, depths[index]);
    }

    // On a silhouette, a single depth would over-fog the near surface or leave a dark fringe on the sky, so the samples
    // are split into a near and a far layer.
    bool is_split = (HAS_SKY || HAS_WATER) && nearest > DEPTH_EDGE * farthest;
    float split_depth = !is_split ? -1.0 : farthest == 0.0 ? 0.0 : 0.5 * (nearest + farthest);
    Layer near = Layer(vec4(0.0), vec3(0.0), 0.0), far = near;
    float background_weight = 0.0;
    for (int index = 0; index < SAMPLE_COUNT; index++) {
        // Nothing was drawn at depth 0, and the color there is undefined.
        vec3 color = depths[index] > 0.0 ? fetch_color(pixel, index) : params.background;
        vec3 position = vec3(get_sample_position(index), depths[index]);
        vec4 weighted = vec4(color, 1.0) * (SAMPLE_COUNT > 1 ? compute_karis_weight(color) : 1.0);
        if (depths[index] == 0.0) background_weight += weighted.a;
        if (!is_split || depths[index] > split_depth) {
            near = Layer(near.color + weighted, near.position + position, near.count + 1.0);
        }
        else far = Layer(far.color + weighted, far.position + position, far.count + 1.0);
    }

    vec4 sum = near.color;
    if (HAS_SKY || HAS_WATER) {
        sum = vec4(0.0);
        background_weight = 0.0;
        for (int side = 0; side <= int(is_split); side++) {
            Layer layer = side == 0 ? near : far;
            vec3 position = layer.position / layer.count;
            float background_fraction;
            vec3 color = min(composite_atmosphere(layer.color.rgb / layer.color.a, vec2(pixel) + position.xy,
                                                  position.z, background_fraction), 6e4);
            float weight = layer.count * compute_karis_weight(color);
            sum += vec4(color, 1.0) * weight;
            background_weight += background_fraction * weight;
            nearest = max(nearest, position.z);
        }
    }
    if (HAS_COVERAGE) {
        sum.rgb = max(sum.rgb - background_weight * params.background, 0.0);
        imageStore(resolved_coverage, pixel, vec4((sum.a - background_weight) / sum.a));
    }
    imageStore(resolved, pixel, vec4(sum.rgb / sum.a, pack_depth(nearest)));
}
