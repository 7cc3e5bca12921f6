#version 460
#extension GL_EXT_scalar_block_layout : require
// Step 1 of 5: samples the SDF's sign at a chunk's lattice points. One thread per column, so 2D noise is evaluated
// once. These bits alone determine mesh topology. A point gets the same bit in every chunk and LOD, because this one
// pipeline computes it from integer metres with every octave.

#include "terrain/voxel/chunk.glsl"
#include "terrain/voxel/sdf.glsl"

layout(local_size_x = 64) in;

void main() {
    ChunkJob job = jobs[gl_WorkGroupID.y];
    // Strips three columns wide keep a subgroup spatially coherent, so its threads take the same early-outs.
    uint index = gl_GlobalInvocationID.x, strip = 3u * (CELLS + 1);
    ivec3 point = ivec3(index % strip / 3u, 0, index / strip * 3u + index % 3u);
    if (point.z > CELLS) return;

    Column column = evaluate_column(job.origin + (point << job.level), vec3(0.0), 0.0);
    uvec2 solid = uvec2(0u);
    for (; point.y <= CELLS; point.y++) {
        SdfSample sdf = evaluate_sdf_in_column(column, job.origin + (point << job.level), vec3(0.0), 0.0, true);
        if (sdf.distance.x <= 0.0) solid |= get_bit_mask(point.y);
    }
    sets[get_entry_index(job, SOLID, get_column_index(point))] = solid;
}
