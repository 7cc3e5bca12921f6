#version 460
#extension GL_EXT_scalar_block_layout : require
// Step 5 of 5: one quad for each edge that crosses the surface, with the palette of its corners' types.
//
// The palette holds every type of every corner. Keeping only a quad's heaviest four would drop types that the next
// quad keeps, and the blend would jump at the edge between them.

#include "terrain/voxel/chunk.glsl"
#include "terrain/voxel/packing.glsl"

layout(local_size_x = 128) in;

layout(binding = AUTO, scalar) readonly buffer Voxels { PackedVoxel voxels[]; };
layout(binding = AUTO, scalar) readonly buffer Vertices { uvec4 vertices[]; };
layout(binding = AUTO, scalar) writeonly buffer Quads { PackedQuad quads[]; };
layout(binding = AUTO, scalar) writeonly buffer PaletteOverflow { uvec2 palette_overflow[]; };

// How many further groups of four IDs each quad has room for.
layout(constant_id = AUTO) const uint OVERFLOW_GROUPS = 0;

float compute_vertex_distance(ChunkJob job, uint from, uint to) {
    return length(vec3(unpack_vertex_position(vertices[job.first + to])
                       - unpack_vertex_position(vertices[job.first + from])));
}

void main() {
    ChunkJob job = jobs[gl_WorkGroupID.y];
    if (gl_GlobalInvocationID.x >= job.counts.quads) return;
    uint quad = job.first + gl_GlobalInvocationID.x;

    int axis;
    ivec3 edge = select_bitset_member(job, EDGES, 3u, gl_GlobalInvocationID.x, axis);
    uvec4 corners;
    for (int quadrant = 0; quadrant < 4; quadrant++) {
        corners[quadrant] = compute_bitset_rank(job, VERTEX_CELLS, get_adjacent_cell(job, edge, axis, quadrant));
    }
    // Orient toward positive SDF values, and split along the shorter diagonal.
    if ((sets[get_entry_index(job, SOLID, get_column_index(edge))] & get_bit_mask(edge.y)) == uvec2(0u)) {
        corners = corners.wzyx;
    }
    if (compute_vertex_distance(job, corners.y, corners.w) < compute_vertex_distance(job, corners.x, corners.z)) {
        corners = corners.yzwx;
    }

    uvec4 palette[4] = uvec4[](uvec4(NO_TYPE), uvec4(NO_TYPE), uvec4(NO_TYPE), uvec4(NO_TYPE));
    uvec4 palette_indices = uvec4(0u);
    uint count = 0u;
    for (int corner = 0; corner < 4; corner++) {
        uvec4 types = unpack_halves(voxels[job.first_voxel + job.counts.voxels + corners[corner]].types);
        uvec4 weights = unpack_bytes(vertices[job.first + corners[corner]].w);
        for (int slot = 0; slot < 4; slot++) {
            if (weights[slot] == 0u) break;
            // Use the first palette entry that matches or is free. Constant indices keep the palette in registers.
            uint palette_index = count;
            for (uint group = 0u; group <= OVERFLOW_GROUPS; group++) {
                uvec4 indices = 4u * group + uvec4(0, 1, 2, 3);
                uvec4 found = mix(uvec4(palette_index), indices, equal(palette[group], uvec4(types[slot])));
                palette_index = min(min(found.x, found.y), min(found.z, found.w));
                palette[group] = mix(palette[group], uvec4(types[slot]), equal(indices, uvec4(palette_index)));
            }
            count = max(count, palette_index + 1u);
            palette_indices[corner] |= palette_index << (4 * slot);
        }
    }
    quads[quad] = PackedQuad(pack_halves(corners), pack_halves(palette_indices), pack_halves(palette[0]));
    for (uint group = 0u; group < OVERFLOW_GROUPS; group++) {
        palette_overflow[quad * OVERFLOW_GROUPS + group] = pack_halves(palette[group + 1u]);
    }
}
