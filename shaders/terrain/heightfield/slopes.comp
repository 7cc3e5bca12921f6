#version 460
#extension GL_EXT_scalar_block_layout : require
// Computes the gradient of each cell of newly loaded tiles. A coarse edge's height delta is the sum of the
// full-resolution deltas along it, so coarse gradients are averages of the full data, as in a mip level.

#include "lib/float.glsl"
#include "terrain/heightfield/slot.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO, scalar) readonly buffer Tiles { TilePlacement tiles[]; };
layout(binding = AUTO) uniform sampler2D heights;
layout(binding = AUTO, rg16f) writeonly uniform image2D slopes;

layout(push_constant, scalar) uniform Params {
    ivec2 last_sample;
    vec2 slope_per_unit; // Of one unit of height across one full-resolution cell.
} params;

const int SLOT_CELLS = int(SLOT_TEXELS) - 1;

// Returns a cell's summed height deltas along X and Z, and in `zw` the number of edges without nodata.
vec4 sum_height_deltas(ivec2 texel) {
    float nw = texelFetch(heights, texel, 0).r, ne = texelFetch(heights, texel + ivec2(1, 0), 0).r;
    float sw = texelFetch(heights, texel + ivec2(0, 1), 0).r, se = texelFetch(heights, texel + 1, 0).r;
    bvec4 is_nodata = is_nan(vec4(nw, ne, sw, se));
    vec4 corners = mix(vec4(nw, ne, sw, se), vec4(0.0), is_nodata), is_valid = vec4(not(is_nodata));
    vec4 is_edge_valid = is_valid.yzww * is_valid.xxzy;
    vec4 height_delta = (corners.yzww - corners.xxzy) * is_edge_valid;
    return vec4(height_delta.xy + height_delta.zw, is_edge_valid.xy + is_edge_valid.zw);
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, ivec2(SLOT_CELLS)))) return;
    TilePlacement tile = tiles[gl_GlobalInvocationID.z];

    // Cells beyond the map repeat the last one, which on a coarse level may be narrower than the others.
    ivec2 cell = clamp(tile.first_cell + texel - 1, ivec2(0), (params.last_sample - 1) >> tile.level);
    ivec2 span = min(ivec2(1 << tile.level), params.last_sample - (cell << tile.level));
    ivec2 source = cell - tile.first_cell + 1;
    vec4 sum = sum_height_deltas(tile.slot + source);
    if (min(sum.z, sum.w) == 0.0) {
        // A nodata cell takes its neighbors' gradient, or filtering would flatten the hole's boundary.
        for (int index = 0; index < 9; index++) {
            sum += sum_height_deltas(tile.slot + clamp(source + ivec2(index % 3, index / 3) - 1, 0, SLOT_CELLS - 1));
        }
    }
    vec2 slope = sum.xy / (max(sum.zw, 1.0) * vec2(span)) * params.slope_per_unit;
    imageStore(slopes, tile.slot + texel, vec4(clamp(slope, -6e4, 6e4), 0.0, 0.0));
}
