#version 460
#extension GL_EXT_scalar_block_layout : require
// Step 3 of 5: evaluates each voxel's SDF value, types and weights. A voxel depends only on its position, so adjacent
// chunks agree at any LOD. Meshing generates only the voxels that a vertex reads: about an eighth of a chunk. Library
// queries pass arbitrary `points`.

#include "terrain/materials/rules.glsl"
#include "terrain/voxel/chunk.glsl"
#include "terrain/voxel/sdf.glsl"
#include "terrain/voxel/packing.glsl"

layout(local_size_x = 128) in;

struct VoxelPoint {
    ivec3 metres;
    vec3 offset;
};

layout(binding = AUTO, scalar) writeonly buffer Voxels { PackedVoxel voxels[]; };
layout(binding = AUTO, scalar) readonly buffer Points { VoxelPoint points[]; };
layout(push_constant, scalar) uniform Params {
    uint point_count; // Zero to work on `jobs`.
} params;

PackedVoxel generate_voxel(VoxelPoint location) {
    SdfSample sdf = evaluate_sdf(location.metres, location.offset, 0.0);
    // Masks are evaluated at the nearest surface point. A coarse voxel's own height would cause banding.
    vec3 offset = location.offset + compute_newton_step(sdf.distance);
    TerrainPoint point = make_terrain_point(location.metres, offset, compute_sdf_normal(sdf.distance),
                                            float(location.metres.y) + offset.y, 1.0);
    point.depth = sdf.depth;
    TerrainBlend blend = evaluate_terrain_rules(point);
    return PackedVoxel(sdf.distance.x, pack_halves(blend.types), pack_weights(uvec4(blend.weights * 65536.0)));
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    VoxelPoint point;
    if (params.point_count > 0u) {
        if (index >= params.point_count) return;
        point = points[index];
    } else {
        ChunkJob job = jobs[gl_WorkGroupID.y];
        if (index >= job.counts.voxels + job.counts.vertices) return;
        bool is_center = index >= job.counts.voxels;
        ivec3 lattice = select_bitset_member(job, is_center ? VERTEX_CELLS : CORNERS,
                                             is_center ? index - job.counts.voxels : index);
        int width = is_center ? get_cell_width(job, lattice) << job.level : 0;
        point = VoxelPoint(job.origin + (lattice << job.level) + width / 2, vec3(0.5 * (width & 1)));
        index += job.first_voxel;
    }
    voxels[index] = generate_voxel(point);
}
