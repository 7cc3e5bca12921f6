#version 460
#extension GL_EXT_scalar_block_layout : require
// Per-primitive culling of one chunk: frustum, back-face and small-primitive tests, then compaction and an indirect
// draw (after Wihlidal 2016, "Optimizing the Graphics Pipeline with Compute"). At eye height most quads are back-facing
// or cover no sample. Shadow maps keep only quads that face away from the sun: the terrain is closed, so every occluded
// ray exits through one, and on hills they are few.

#include "view.glsl"
#include "terrain/materials/triplanar.glsl"
#include "terrain/voxel/chunk_instance.glsl"
#include "terrain/voxel/quad.glsl"
#include "terrain/voxel/grass_coverage.glsl"

const uint THREADS = 128;
layout(local_size_x = THREADS) in;

// The camera's quads are bucketed by shader variant, since skipped code still costs registers. Cascades use only the
// first bucket.
const uint BUCKET_DEFAULT = 0;
const uint BUCKET_DETAIL_MAPS = 1; // Within range of the materials' near maps.
const uint BUCKET_WIDE_PALETTE = 2; // With more than four types.
const uint BUCKET_COUNT = 3;

struct CullJob {
    uint chunk;
    uint first_visible; // Each of the target's buckets has capacity for all the chunk's quads.
};

layout(binding = AUTO, scalar) readonly buffer Jobs { CullJob jobs[]; };
layout(binding = AUTO, scalar) writeonly buffer VisibleQuads { uint visible_quads[]; };
layout(binding = AUTO, scalar) writeonly buffer Draws { DrawIndexedIndirectCommand draws[]; };
layout(push_constant, scalar) uniform Params {
    mat4 cascade_from_world;
    vec2 size;     // Of the target, in pixels.
    float samples; // In Vulkan's standard patterns each sample has a unique row and column.
    uint first_job;
    uint first_draw; // Followed by one draw per job, bucket by bucket.
    float grass_distance;
} params;

layout(constant_id = AUTO) const bool IS_CASCADE = false;

// Pixels: bound on vertex snapping with 8 bits of subpixel precision, plus a margin.
const float SUBPIXEL_SNAP_ERROR = 1.0 / 128.0;

// One bit per quad of a batch, per bucket. Compacting from these preserves order, unlike atomic appends.
shared uint visible_bits[BUCKET_COUNT][THREADS];

// Small-primitive and facing tests of a triangle. `side` is 1 to keep front faces, and -1 for back faces.
bool is_primitive_visible(vec2 a, vec2 b, vec2 c, float side) {
    vec2 low = min(a, min(b, c)) - SUBPIXEL_SNAP_ERROR, high = max(a, max(b, c)) + SUBPIXEL_SNAP_ERROR;
    if (any(equal(round(low * params.samples), round(high * params.samples)))) return false;
    return side * determinant(mat2(c - a, b - a)) > -2.0 * SUBPIXEL_SNAP_ERROR * dot(high - low, vec2(1.0));
}

bool is_primitive_visible(ChunkInstance chunk, uint quad) {
    mat4 clip_from_world = IS_CASCADE ? params.cascade_from_world : camera.clip_from_world;
    uvec4 corners = chunk.first + unpack_halves(quads[quad].corners);
    vec2 pixels[4];
    vec4 inside = vec4(-1.0); // Maximum signed distance of the corners to each frustum side plane.
    float nearest = 1.0;
    for (int i = 0; i < 4; i++) {
        vec3 position =
            get_camera_relative_position(chunk, vertices[corners[i]], camera.eye_metres, camera.eye_fraction);
        vec4 clip = clip_from_world * vec4(position, 1.0);
        inside = max(inside, clip.w + vec4(clip.xy, -clip.xy));
        nearest = min(nearest, clip.w);
        pixels[i] = (0.5 * clip.xy / clip.w + 0.5) * params.size;
    }
    if (any(lessThan(inside, vec4(0.0)))) return false;
    if (nearest < NEAR) return true; // Crosses the near plane, so `pixels` is invalid.
    float side = IS_CASCADE ? -1.0 : 1.0;
    return is_primitive_visible(pixels[0], pixels[1], pixels[2], side)
        || is_primitive_visible(pixels[0], pixels[2], pixels[3], side);
}

uint select_quad_bucket(ChunkInstance chunk, uint quad) {
    if (OVERFLOW_GROUPS > 0u && has_wide_palette(quad)) return BUCKET_WIDE_PALETTE;
    uvec4 corners = chunk.first + unpack_halves(quads[quad].corners), types = get_palette_types(quad, 0u);
    float footprint = 1e9, min_normal_y = 1.0, per_metre = 1e9;
    for (uint i = 0u; i < 4u; i++) {
        uvec4 vertex = vertices[corners[i]];
        vec3 position = get_camera_relative_position(chunk, vertex, camera.eye_metres, camera.eye_fraction);
        footprint = min(footprint,
                        compute_pixel_footprint(vertex, position,
                                                compute_grass_coverage(quad, i, vertex, position,
                                                                       params.grass_distance)));
        min_normal_y = min(min_normal_y, unpack_vertex_normal(vertex).y);
    }
    // Near-horizontal quads use only their top materials.
    int faces = min_normal_y > 0.0
        && compute_triplanar_weights(vec3(sqrt(1.01 - min_normal_y * min_normal_y), min_normal_y, 0.0)).x == 0.0 ? 1
        : 3;
    for (uint i = 0u; i < 4u && types[i] != NO_TYPE; i++) {
        for (int face = 0; face < faces; face++) {
            uint material = get_material_index(types[i], face == 1 ? 0 : 1, vec3(0.0, 1 - face, 0.0));
            per_metre = min(per_metre, terrain_materials[material].near.per_metre);
        }
    }
    return footprint * per_metre * MIN_REPEAT_PIXELS < 1.0 ? BUCKET_DETAIL_MAPS : BUCKET_DEFAULT;
}

void main() {
    CullJob job = jobs[params.first_job + gl_WorkGroupID.y];
    ChunkInstance chunk = chunks[job.chunk];
    uint thread = gl_LocalInvocationIndex;
    uvec3 counts = uvec3(0u), first_indices = job.first_visible + chunk.quads * uvec3(0, 1, 2);
    for (uint start = 0u; start < chunk.quads; start += 32u * THREADS) {
        uint batch_size = min(chunk.quads - start, 32u * THREADS), first = chunk.first + start;
        visible_bits[0][thread] = visible_bits[1][thread] = visible_bits[2][thread] = 0u;
        barrier();
        for (uint i = thread; i < batch_size; i += THREADS) {
            if (!is_primitive_visible(chunk, first + i)) continue;
            atomicOr(visible_bits[IS_CASCADE ? BUCKET_DEFAULT : select_quad_bucket(chunk, first + i)][i / 32u],
                     1u << (i % 32u));
        }
        barrier();
        uvec3 write_indices = first_indices;
        for (uint word = 0u; 32u * word < batch_size; word++) {
            if (word == thread) write_indices += counts;
            counts += bitCount(uvec3(visible_bits[0][word], visible_bits[1][word], visible_bits[2][word]));
        }
        for (uint bucket = 0u; bucket < BUCKET_COUNT; bucket++) {
            for (uint bits = visible_bits[bucket][thread]; bits != 0u; bits &= bits - 1u) {
                visible_quads[write_indices[bucket]++] = first + 32u * thread + findLSB(bits);
            }
        }
        barrier();
    }
    if (thread >= (IS_CASCADE ? 1u : BUCKET_COUNT)) return;
    draws[params.first_draw + thread * gl_NumWorkGroups.y + gl_WorkGroupID.y] =
        make_quad_draw_command(first_indices[thread], counts[thread], job.chunk);
}
