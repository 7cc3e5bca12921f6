#version 460
#extension GL_EXT_scalar_block_layout : require
// Step 4 of 5: one vertex per referenced cell, from nine voxels: the cell's corners and its center. The result depends
// only on the cell, so a vertex shared by chunks is bit-identical.

#include "terrain/voxel/chunk.glsl"
#include "terrain/voxel/sdf.glsl"
#include "terrain/voxel/packing.glsl"

layout(local_size_x = 128) in;

layout(binding = AUTO, scalar) buffer Voxels { PackedVoxel voxels[]; };
layout(binding = AUTO, scalar) writeonly buffer Vertices { uvec4 vertices[]; };

const int CENTER = 8;
PackedVoxel cell_voxels[9];

// Selects the four types with the greatest total weight among the 36 candidates; ties go to the lower ID. Each
// iteration sums the lowest remaining ID, so there is one iteration per distinct type.
void choose_types(out uvec4 types, out uint weights) {
    uvec4 best = uvec4(0u); // The total, above the complement of the ID.
    for (uint type = 0u; type != NO_TYPE;) {
        uint total = 0u, next = NO_TYPE;
        for (int voxel = 0; voxel < 9; voxel++) {
            uvec4 ids = unpack_halves(cell_voxels[voxel].types), bytes = unpack_bytes(cell_voxels[voxel].weights);
            for (int slot = 0; slot < 4; slot++) {
                if (ids[slot] == type) total += bytes[slot];
                if (ids[slot] > type) next = min(next, ids[slot]);
            }
        }
        insert_sorted_key(best, total << 16 | (NO_TYPE - type));
        type = next;
    }
    types = NO_TYPE - (best & 0xFFFFu);
    weights = pack_weights(best >> 16);
}

// The mean of the points where the cell's edges cross the surface, from 0 to 1; without any, its center.
vec3 compute_mean_crossing() {
    vec4 sum = vec4(0.0);
    for (int corner = 0; corner < 8; corner++) {
        for (int axis = 0; axis < 3; axis++) {
            float from = cell_voxels[corner].distance, to = cell_voxels[corner | 1 << axis].distance;
            if ((from <= 0.0) == (to <= 0.0)) continue;
            sum += vec4(get_corner_offset(corner) + from / (from - to) * get_corner_offset(1 << axis), 1.0);
        }
    }
    return sum.w > 0.0 ? sum.xyz / sum.w : vec3(0.5);
}

// SDF cone tracing: visibility in 0..1 at the end of `cone_vector`. Distance over range is the sine of the unoccluded
// half-angle. The last sample is also attenuated by cave depth. Returns 1 if the range is below 1.5 times the cell
// `width`.
float trace_ao_cone(Column column, ivec3 corner, vec3 offset, float width, vec3 cone_vector, bool is_last) {
    float range = length(cone_vector);
    if (range < 1.5 * width) return 1.0;
    SdfSample sdf = evaluate_sdf_in_column(column, corner, offset + cone_vector, 0.4 * range, false);
    return smoothstep(-0.3, 0.65, sdf.distance.x / range) * (is_last ? exp2(-sdf.depth / 6.0) : 1.0);
}

// Ambient occlusion in 0..1, from three long cones around `normal` and a short one for creases. 2D noise is evaluated
// only at the long cones' ends.
float compute_sky_visibility(Column origin_column, ivec3 corner, vec3 offset, float width, vec3 normal) {
    const float LONG = 24.0, SHORT = 2.4;
    float sum = 0.0;
    for (int cone = 0; cone < 3; cone++) {
        vec3 cone_tilt =
            vec3(cone == 0 ? 1.0 : -0.5, 0.5 * (1.0 - normal.y * normal.y), 0.866 * (int(cone == 1) - int(cone == 2)));
        vec3 cone_vector = LONG * normalize(1.1 * normal + cone_tilt);
        Column end = evaluate_column(corner, offset + cone_vector, 0.4 * LONG);
        float visibility = 1.0;
        for (float fraction = 1.0; fraction > 0.3 && visibility > 0.0; fraction /= 3.0) {
            visibility = min(visibility, trace_ao_cone(mix_columns(origin_column, end, fraction), corner, offset, width,
                                                       fraction * cone_vector, fraction == 1.0));
        }
        sum += visibility;
    }
    origin_column.height.x += SHORT * dot(origin_column.height.yzw, normal);
    origin_column.cliff_outline.x += SHORT * dot(origin_column.cliff_outline.yzw, normal);
    return sum / 3.0 * mix(0.4, 1.0, trace_ao_cone(origin_column, corner, offset, width, SHORT * normal, false));
}

void main() {
    ChunkJob job = jobs[gl_WorkGroupID.y];
    uint index = gl_GlobalInvocationID.x;
    if (index >= job.counts.vertices) return;

    ivec3 cell = select_bitset_member(job, VERTEX_CELLS, index);
    int cells = get_cell_width(job, cell);
    uint center = job.first_voxel + job.counts.voxels + index;
    cell_voxels[CENTER] = voxels[center];
    for (int corner = 0; corner < 8; corner++) {
        cell_voxels[corner] =
            voxels[job.first_voxel + compute_bitset_rank(job, CORNERS, cell + cells * get_corner_offset(corner))];
    }

    uvec4 types;
    uint weights;
    choose_types(types, weights);
    // No other vertex reads the center voxel, so it can carry this one's IDs to the quads.
    voxels[center].types = pack_halves(types);

    ivec3 corner = job.origin + (cell << job.level);
    float width = float(cells << job.level);
    vec3 cell_position = compute_mean_crossing();
    Column column = evaluate_column(corner, cell_position * width, width - 1.0);
    SdfSample sdf = evaluate_sdf_in_column(column, corner, cell_position * width, width - 1.0, false);
    vec3 normal = compute_sdf_normal(sdf.distance);
    // Cone samples can miss a thin ceiling, so `sdf.depth` attenuates too. The second line adds bounce light, strongest
    // on downward-facing surfaces.
    float sky = compute_sky_visibility(column, corner, cell_position * width, width, normal) * exp2(-sdf.depth / 20.0);
    sky = mix(sky, 1.0, (0.55 - 0.25 * normal.y) * exp2(-sdf.depth / 8.0));

    // One Newton step: the mean crossing lies below convex surfaces, and aliases where the SDF is nonlinear.
    vec3 step = compute_newton_step(sdf.distance) / width;
    cell_position = clamp(cell_position + step * min(0.4 * inversesqrt(dot(step, step) + 1e-12), 1.0), 0.0, 1.0);

    // Clamped below the cell's upper bound, so that no two cells have coincident vertices.
    ivec3 position = cell * POSITION_STEPS
        + cells * min(ivec3(round(cell_position * POSITION_STEPS)), POSITION_STEPS - 1);
    vertices[job.first + index] = pack_vertex(position, sky, normal, weights);
}
