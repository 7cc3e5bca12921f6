// Meshing state of a chunk: its neighbors, and bitsets of its lattice points. A chunk has cells 0..31 along each axis.
// Its quads also use cells -1 and 32, or the cells of a coarser neighbor, whose corners span -2 to 34.
#ifndef VOXEL_CHUNK_GLSL
#define VOXEL_CHUNK_GLSL

const int CELLS = 32;
const int MARGIN = 2;
const int SIDE = 37;
const uint COLUMNS = 1369;

struct ChunkCounts {
    uint voxels; // At the corners of the cells that have a vertex.
    uint vertices;
    uint quads;
    ivec3 low; // AABB of its vertices, in lattice points.
    ivec3 high;
};

struct ChunkJob {
    ivec3 origin; // Metres.
    uint level;   // A cell is 2^level metres wide.
    uint finer;   // One bit for each neighbor, as `get_neighbor_bit` numbers them.
    uint coarser;
    uint slot;        // Index of its bitsets in `sets`.
    uint first_voxel; // In the scratch buffer: the corners, then one voxel at the center of each vertex's cell.
    uint first;       // Its first vertex, and its first quad, in the pool.
    ChunkCounts counts;
};

// A bitset has one entry per (x, z): one bit per y from -2, and from bit 40 the exclusive prefix sum of the member
// counts. Member indices are therefore deterministic, unlike with atomic appends. These constants are the bitsets'
// offsets in a slot. EDGES has three entries per column, one per axis.
const uint SOLID = 0;
const uint VERTEX_CELLS = 1369;
const uint CORNERS = 2738;
const uint EDGES = 4107;
const uint SLOT_ENTRIES = 8214;

layout(binding = AUTO, scalar) readonly buffer Jobs { ChunkJob jobs[]; };
layout(binding = AUTO, scalar) buffer Sets { uvec2 sets[]; };

uint get_column_index(ivec3 point) {
    return (point.z + MARGIN) * SIDE + point.x + MARGIN;
}

ivec3 get_lattice_point(uint column, int bit) {
    return ivec3(column % SIDE, bit, column / SIDE) - MARGIN;
}

uvec2 get_bit_mask(int y) {
    int bit = y + MARGIN;
    return bit < 32 ? uvec2(1u << bit, 0u) : uvec2(0u, 1u << (bit - 32));
}

uint count_bits(uvec2 entry) {
    return bitCount(entry.x) + bitCount(entry.y & 0xFFu);
}

// Clears the lowest set bit and returns its index.
int pop_lowest_bit(inout uvec2 bits) {
    int bit = bits.x != 0u ? findLSB(bits.x) : 32 + findLSB(bits.y);
    bits &= bits - (bits.x != 0u ? uvec2(1u, 0u) : uvec2(0u, 1u));
    return bit;
}

uint get_entry_index(ChunkJob job, uint set, uint index) {
    return job.slot * SLOT_ENTRIES + set + index;
}

uint compute_bitset_rank(ChunkJob job, uint set, ivec3 member) {
    uvec2 entry = sets[get_entry_index(job, set, get_column_index(member))];
    uvec2 bit = get_bit_mask(member.y);
    return (entry.y >> 8) + count_bits(entry & (bit - uvec2(1u, bit.y != 0u)));
}

// Bitset select: the member with `rank`, by binary search. `axis` is its entry among the `stride` of its column.
ivec3 select_bitset_member(ChunkJob job, uint set, uint stride, uint rank, out int axis) {
    uint index = 0u;
    for (uint step = 1u << findMSB(stride * COLUMNS); step > 0u; step >>= 1) {
        uint probe = min(index + step, stride * COLUMNS - 1u);
        if (sets[get_entry_index(job, set, probe)].y >> 8 <= rank) index = probe;
    }
    uvec2 entry = sets[get_entry_index(job, set, index)];
    int bit = 0;
    for (uint skipped = entry.y >> 8; skipped <= rank; skipped++) bit = pop_lowest_bit(entry);
    axis = int(index % stride);
    return get_lattice_point(index / stride, bit);
}

ivec3 select_bitset_member(ChunkJob job, uint set, uint rank) {
    int axis;
    return select_bitset_member(job, set, 1u, rank, axis);
}

const uint SELF = 1u << 13;

uint get_neighbor_bit(ivec3 cell) {
    ivec3 side = (cell >> 5) + 1;
    return 1u << (side.x + 3 * side.y + 9 * side.z);
}

// 1, or 2 inside a coarser neighbor.
int get_cell_width(ChunkJob job, ivec3 cell) {
    return (job.coarser & get_neighbor_bit(cell)) != 0u ? 2 : 1;
}

// The four cells around an edge, counter-clockwise about its axis. A coarse cell is named by its lowest corner.
ivec3 get_adjacent_cell(ChunkJob job, ivec3 edge, int axis, int quadrant) {
    ivec3 back = ivec3(0, quadrant == 1 || quadrant == 2, quadrant >= 2);
    ivec3 cell = edge - (axis == 0 ? back : axis == 1 ? back.zxy : back.yzx);
    return cell & -get_cell_width(job, cell);
}

ivec3 get_corner_offset(int corner) {
    return ivec3(corner, corner >> 1, corner >> 2) & 1;
}

#endif
