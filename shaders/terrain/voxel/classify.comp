#version 460
#extension GL_EXT_scalar_block_layout : require
// Step 2 of 5: assigns indices to a chunk's quads, vertices and voxels. One workgroup per chunk. Surface nets (Gibson
// 1998): each edge with a sign change gives a quad, which joins the vertices of the four adjacent cells. The same rule
// closes seams between LODs, as in dual contouring (Ju et al. 2002).

#include "terrain/voxel/chunk.glsl"

const uint THREADS = 128;
layout(local_size_x = THREADS) in;

layout(binding = AUTO, scalar) writeonly buffer Counts { ChunkCounts chunk_counts[]; };

shared uint marked[2][COLUMNS];
shared uint totals[THREADS];
shared int low[3];
shared int high[3];

// The finest adjacent chunk owns an edge's quad; ties go to the lowest quadrant.
bool owns_edge(ChunkJob job, ivec3 edge, int axis) {
    uint owner = 0u;
    for (int quadrant = 3; quadrant >= 0; quadrant--) {
        uint neighbor = get_neighbor_bit(get_adjacent_cell(job, edge, axis, quadrant));
        if ((job.finer & neighbor) != 0u) return false;
        if ((job.coarser & neighbor) == 0u) owner = neighbor;
    }
    return owner == SELF;
}

uvec2 shift_bits_down(uvec2 bits) {
    return uvec2(bits.x >> 1 | bits.y << 31, bits.y >> 1);
}

uvec2 shift_bits_up(uvec2 bits) {
    return uvec2(bits.x << 1, bits.y << 1 | bits.x >> 31);
}

// The edges along `axis` that start in a column and cross the surface.
uvec2 find_crossing_edges(ChunkJob job, uint column, int axis) {
    ivec3 end = get_lattice_point(column, MARGIN) + ivec3(axis == 0, 0, axis == 2);
    if (any(lessThan(get_lattice_point(column, MARGIN), ivec3(0))) || any(greaterThan(end, ivec3(CELLS)))) {
        return uvec2(0u);
    }
    uvec2 solid = sets[get_entry_index(job, SOLID, column)];
    if (axis != 1) return solid ^ sets[get_entry_index(job, SOLID, get_column_index(end))];
    return (solid ^ shift_bits_down(solid)) & ~(get_bit_mask(-1) | get_bit_mask(CELLS));
}

void mark_points(uint column, uvec2 bits) {
    if (bits.x != 0u) atomicOr(marked[0][column], bits.x);
    if (bits.y != 0u) atomicOr(marked[1][column], bits.y);
}

void mark_points(ivec3 point) {
    mark_points(get_column_index(point), get_bit_mask(point.y));
}

// The points of a column that lie from `first` to 31 along every axis.
uvec2 get_interior_mask(uint column, int first) {
    ivec2 position = get_lattice_point(column, 0).xz;
    bool is_inside = all(greaterThanEqual(position, ivec2(first))) && all(lessThan(position, ivec2(CELLS)));
    return is_inside ? uvec2(~0u << (first + MARGIN), 3u) : uvec2(0u);
}

// Each thread owns one contiguous range of entries, so it reads back only its own writes.
uvec2 get_thread_range(uint entries) {
    uint size = (entries + THREADS - 1u) / THREADS;
    return min((gl_LocalInvocationIndex + uvec2(0u, 1u)) * size, entries);
}

// Writes the exclusive prefix sum of the member counts to each entry, and returns the total. `count` is the number of
// members in this thread's `range`.
uint compute_exclusive_scan(ChunkJob job, uint set, uvec2 range, uint count) {
    totals[gl_LocalInvocationIndex] = count;
    barrier();
    uint prefix_sum = 0u, total = 0u;
    for (uint thread = 0u; thread < THREADS; thread++) {
        if (thread == gl_LocalInvocationIndex) prefix_sum = total;
        total += totals[thread];
    }
    for (uint index = range.x; index < range.y && total > 0u; index++) {
        uvec2 entry = sets[get_entry_index(job, set, index)];
        sets[get_entry_index(job, set, index)].y = entry.y | prefix_sum << 8;
        prefix_sum += count_bits(entry);
    }
    barrier();
    return total;
}

// Moves the marked points into a set.
uint store_marked_points(ChunkJob job, uint set, uvec2 range) {
    uint count = 0u;
    for (uint column = range.x; column < range.y; column++) {
        uvec2 entry = uvec2(marked[0][column], marked[1][column]);
        marked[0][column] = marked[1][column] = 0u;
        sets[get_entry_index(job, set, column)] = entry;
        count += count_bits(entry);
    }
    return compute_exclusive_scan(job, set, range, count);
}

void main() {
    ChunkJob job = jobs[gl_WorkGroupID.y];
    uvec2 columns = get_thread_range(COLUMNS);
    for (uint column = columns.x; column < columns.y; column++) marked[0][column] = marked[1][column] = 0u;
    if (gl_LocalInvocationIndex < 3u) {
        low[gl_LocalInvocationIndex] = CELLS;
        high[gl_LocalInvocationIndex] = 0;
    }
    barrier();

    // A cell gets a vertex if a quad references it, so a coarse cell can get one without a sign change. Away from LOD
    // boundaries a whole column is processed at once.
    bool is_uniform_lod = (job.finer | job.coarser) == 0u;
    uint count = 0u;
    for (uint index = 3u * columns.x; index < 3u * columns.y; index++) {
        int axis = int(index % 3u);
        uint column = index / 3u;
        uvec2 edges = find_crossing_edges(job, column, axis);
        uvec2 owned = edges & get_interior_mask(column, is_uniform_lod ? 0 : 1);
        uvec2 cells = axis == 1 ? owned : owned | shift_bits_down(owned);
        mark_points(column, cells);
        if (axis != 0) mark_points(column - 1u, cells);
        if (axis != 2) mark_points(column - SIDE, cells);
        if (axis == 1) mark_points(column - SIDE - 1u, cells);
        for (uvec2 remaining = is_uniform_lod ? uvec2(0u) : edges & ~owned; remaining != uvec2(0u);) {
            ivec3 edge = get_lattice_point(column, pop_lowest_bit(remaining));
            if (!owns_edge(job, edge, axis)) continue;
            owned |= get_bit_mask(edge.y);
            for (int quadrant = 0; quadrant < 4; quadrant++) mark_points(get_adjacent_cell(job, edge, axis, quadrant));
        }
        sets[get_entry_index(job, EDGES, index)] = owned;
        count += count_bits(owned);
    }
    ChunkCounts counts;
    counts.quads = compute_exclusive_scan(job, EDGES, 3u * columns, count);
    counts.vertices = store_marked_points(job, VERTEX_CELLS, columns);

    ivec3 aabb_min = ivec3(CELLS), aabb_max = ivec3(0);
    for (uint column = columns.x; column < columns.y; column++) {
        uvec2 cells = sets[get_entry_index(job, VERTEX_CELLS, column)] & uvec2(~0u, 0xFFu);
        uvec2 fine = job.coarser == 0u ? cells : cells & get_interior_mask(column, 0);
        if (fine != uvec2(0u)) {
            for (uint corner = 0u; corner < 4u; corner++) {
                mark_points(column + corner % 2u + corner / 2u * SIDE, fine | shift_bits_up(fine));
            }
            aabb_min = min(aabb_min, get_lattice_point(column, fine.x != 0u ? findLSB(fine.x) : 32 + findLSB(fine.y)));
            aabb_max =
                max(aabb_max, get_lattice_point(column, fine.y != 0u ? 32 + findMSB(fine.y) : findMSB(fine.x)) + 1);
        }
        for (uvec2 remaining = cells & ~fine; remaining != uvec2(0u);) {
            ivec3 cell = get_lattice_point(column, pop_lowest_bit(remaining));
            int width = get_cell_width(job, cell);
            for (int corner = 0; corner < 8; corner++) mark_points(cell + width * get_corner_offset(corner));
            aabb_min = min(aabb_min, cell);
            aabb_max = max(aabb_max, cell + width);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        atomicMin(low[axis], aabb_min[axis]);
        atomicMax(high[axis], aabb_max[axis]);
    }
    barrier();
    counts.voxels = store_marked_points(job, CORNERS, columns);
    counts.low = ivec3(low[0], low[1], low[2]);
    counts.high = ivec3(high[0], high[1], high[2]);
    if (gl_LocalInvocationIndex == 0u) chunk_counts[gl_WorkGroupID.y] = counts;
}
