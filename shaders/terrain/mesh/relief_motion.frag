#version 460
#extension GL_EXT_scalar_block_layout : require

#include "lib/grid.glsl"
#include "terrain/mesh/relief_motion.glsl"

layout(binding = AUTO) uniform sampler2D resolved;
layout(binding = AUTO) uniform sampler2D heights;

layout(location = 0) out vec2 motion;

// The map's value on the triangle that is drawn at `uv`, and its change across one cell along U and V.
vec3 interpolate_triangle_height(vec2 uv) {
    vec2 cell = min(floor(uv * GRID_CELLS), GRID_CELLS - 1), fraction = uv * GRID_CELLS - cell;
    float far_half = step(1.0, fraction.x + fraction.y);
    float corner = textureLod(heights, (cell + far_half) / GRID_CELLS, 0.0).r;
    vec2 beside = vec2(textureLod(heights, (cell + vec2(1.0 - far_half, far_half)) / GRID_CELLS, 0.0).r,
                       textureLod(heights, (cell + vec2(far_half, 1.0 - far_half)) / GRID_CELLS, 0.0).r);
    return vec3(corner + dot(beside - corner, abs(fraction - far_half)), beside - corner);
}

void main() {
    float distance = NEAR / max(unpack_depth(texelFetch(resolved, ivec2(gl_FragCoord.xy), 0).a), 1e-12);
    vec3 size = params.sizes[0];
    vec3 local = inverse_transform_point(params.transforms[0], distance * compute_view_ray(gl_FragCoord.xy));
    vec3 height = interpolate_triangle_height(clamp(local.xz / size.xz + 0.5, 0.0, 1.0));

    float error = compute_position_error(distance), slope = length(height.yz * size.y * GRID_CELLS / size.xz);
    bool beside = any(greaterThan(abs(local.xz), 0.5 * size.xz + error));
    if (beside || abs(local.y - height.x * size.y) > error * (1.0 + slope)) discard;

    vec3 previous_local = local + vec3(local.x / size.x, height.x, local.z / size.z) * (params.sizes[1] - size);
    motion = compute_motion_vector(camera.previous_clip_from_world
                                   * transform_point(params.transforms[1], previous_local), gl_FragCoord.xy);
    if (params.recolored != 0) motion = vec2(NO_HISTORY);
}
