// Displacement mapping of the grid, shared by the forward and shadow passes.

#include "lib/grid.glsl"
#include "terrain/mesh/transform.glsl"

layout(binding = AUTO) uniform sampler2D heights;

// A vertex shader has no derivatives to choose a mip level with, so it names the level.
float sample_height(vec2 uv) {
    return textureLod(heights, uv, 0.0).r;
}

// LOD: a sub-block of the grid, `cells` per side, is stretched over the whole map.
vec2 get_vertex_uv(uint cells) {
    return vec2(get_grid_vertex(gl_VertexIndex)) / cells;
}

vec3 displace_vertex(vec2 uv, vec2 size, float height) {
    return vec3((uv.x - 0.5) * size.x, height, (uv.y - 0.5) * size.y);
}

// Moving vertices does not move normals: they come from the same heights, by central differences.
// The stencil ends at the outermost texel centers, so it is one-sided on the border: divide by its actual span.
vec3 compute_displaced_normal(vec2 uv, vec2 size, float height_scale) {
    vec2 texel = 1.0 / vec2(textureSize(heights, 0));
    vec2 first_center = 0.5 * texel, last_center = 1.0 - first_center;
    uv = min(max(uv, first_center), last_center);
    vec2 min_uv = max(uv - texel, first_center), max_uv = min(uv + texel, last_center);
    vec2 height_delta = vec2(sample_height(vec2(max_uv.x, uv.y)) - sample_height(vec2(min_uv.x, uv.y)),
                             sample_height(vec2(uv.x, max_uv.y)) - sample_height(vec2(uv.x, min_uv.y)));
    // The span is under one texel only if the map is one texel wide, and then `height_delta` is 0.
    vec2 gradient = height_delta * height_scale / (size * max(max_uv - min_uv, texel));
    return normalize(vec3(-gradient.x, 1.0, -gradient.y));
}
