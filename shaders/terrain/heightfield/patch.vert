#version 460
#extension GL_EXT_scalar_block_layout : require
// Displaces a sub-block of the grid into a heightfield patch with geomorphing, or emits stitch triangles that close
// T-junctions between two patches.

#include "view.glsl"
#include "lib/float.glsl"
#include "lib/grid.glsl"
#include "terrain/heightfield/ground.glsl"

struct GroundPatch {
    vec4 slope_texels;  // Of its first vertex, in its tile of slopes and in that tile's parent.
    ivec2 first_sample;
    ivec2 first_texel;  // In the atlas of heights.
    int level;
    int slope_level;
    float morph;      // Geomorphing factor: 0 is the parent level's shape, 1 this level's.
    float slope_fade; // Fades in from 0 after the slope tile is loaded.
};

// Closes the T-junction crack at a vertex whose height differs between the patches on both sides of an edge.
struct GroundStitch {
    uint patch_index; // Whose heights it reads.
    uint packed_position;       // In bytes: the vertex's column and row in that patch, and the step to its neighbors.
    vec2 morphs;      // Left and right of the step. Negative where that side is too coarse to have the vertex.
};

layout(binding = AUTO, scalar) readonly buffer Patches { GroundPatch patches[]; };
layout(binding = AUTO, scalar) readonly buffer Stitches { GroundStitch stitches[]; };
layout(binding = AUTO) uniform sampler2D heights;

// Not a specialization constant: one shader with an invariant position gives stitches and patches bit-identical
// vertices.
layout(push_constant, scalar) uniform Params { uint stitching; } params;

layout(location = 0) centroid out vec4 position_and_ratio;
layout(location = 1) centroid out vec4 slope_uv;
layout(location = 2) centroid out float one; // See `SKEWS_CENTROIDS`.
layout(location = 3) out vec3 cell_and_level;

out gl_PerVertex {
    invariant vec4 gl_Position;
    float gl_ClipDistance[2];
};

// Geomorphing: interpolates from the midpoint of the coarser edge, `texel` +- `step`, to `fine_height`.
float geomorph_height(float fine_height, ivec2 texel, ivec2 step, float morph) {
    if (morph == 1.0) return fine_height;
    vec2 ends = vec2(texelFetch(heights, texel - step, 0).r, texelFetch(heights, texel + step, 0).r);
    precise float coarse = 0.5 * (ends.x + ends.y);
    precise float height = coarse + morph * (fine_height - coarse);
    return is_nan(ends.x) || is_nan(ends.y) ? fine_height : height;
}

void main() {
    uint index = gl_InstanceIndex;
    ivec2 vertex = ivec2(get_grid_vertex(gl_VertexIndex));
    // Cells split from north-east to south-west, so that is the edge which a vertex in a cell's middle lies on.
    ivec2 step = (vertex & 1) * ivec2(1, (vertex.x & 1) == 1 ? -1 : 1);
    float morph;
    if (params.stitching == 0) {
        morph = patches[index].morph;
    } else {
        // The triangles (start, right, left) and (left, right, end).
        GroundStitch stitch = stitches[gl_VertexIndex / 6];
        int corner = gl_VertexIndex % 6;
        ivec4 packed_fields = ivec4(stitch.packed_position) >> ivec4(0, 8, 16, 24) & 255;
        index = stitch.patch_index;
        step = packed_fields.zw;
        morph = corner == 1 || corner == 4 ? stitch.morphs.y : stitch.morphs.x;
        int along = corner == 5 ? 1 : corner == 0 || morph < 0.0 ? -1 : 0;
        vertex = packed_fields.xy + along * step;
        morph = along == 0 ? morph : 1.0;
    }
    GroundPatch instance = patches[index];
    float sample_height = texelFetch(heights, instance.first_texel + vertex, 0).r;
    bool is_nodata = is_nan(sample_height);
    float height = geomorph_height(sample_height, instance.first_texel + vertex, step, morph);

    ivec2 map_sample = instance.first_sample + (vertex << instance.level);
    vec2 position_xz = vec2(map_sample - ground.eye_sample) * ground.spacing;
    vec3 position = vec3(position_xz.x, is_nodata ? 0.0 : height * ground.metres_per_unit, position_xz.y)
        + ground.eye_sample_position;
    gl_Position = camera.clip_from_world * vec4(position, 1.0);

    // Two clip planes cut patches at the map's east and south edges. A nodata vertex gets a clip distance that removes
    // its triangles entirely, which gives holes with anti-aliased edges and no `discard`.
    vec2 inside = vec2(ground.last_sample - map_sample);
    gl_ClipDistance[0] = is_nodata ? -1e12 : inside.x;
    gl_ClipDistance[1] = inside.y;

    float per_level = exp2(float(-instance.slope_level));
    float ratio = gl_Position.w / ground.slope_level_depth * per_level;
    position_and_ratio = vec4(position, max(ratio, mix(2.0, SLOPE_BLEND_START, instance.slope_fade)));
    one = 1.0;
    vec2 texels = vec2(vertex << instance.level) * per_level;
    // The coarsest tile is given as its own parent.
    float parent_scale = instance.slope_texels.xy == instance.slope_texels.zw ? 1.0 : 0.5;
    slope_uv = (instance.slope_texels + vec4(texels, parent_scale * texels)) * ground.atlas_texel.xyxy;
    if (VIEW == VIEW_WIREFRAME || VIEW == VIEW_LOD) {
        cell_and_level = vec3(vertex, float(instance.level) + 1.0 - instance.morph);
    }
}
