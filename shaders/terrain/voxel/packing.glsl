// How voxels, vertices and quads are stored. src/terrain/voxel/read.rs unpacks them for the library.
#ifndef VOXEL_PACKING_GLSL
#define VOXEL_PACKING_GLSL

struct PackedVoxel {
    float distance;
    uvec2 types;  // Four 16-bit IDs.
    uint weights; // Four bytes that sum to 255.
};

// A vertex is a uvec4:
//   x, y  three 16-bit coordinates, in steps of 1/1024 cell from lattice point -2, then 16 bits of sky visibility
//   z     the normal, as three 10-bit numbers
//   w     four weights that sum to 255, by descending weight. Which types they belong to is for each quad to say.
const int POSITION_STEPS = 1024;
const int POSITION_BIAS = 2048;

// A quad's triangles are its corners 0, 1, 2 and 0, 2, 3. Its palette is the types of all its corners.
struct PackedQuad {
    uvec2 corners; // Four 16-bit indices of vertices.
    uvec2 palette_indices;  // Per corner, four nibbles: the palette index of each of its weights.
    uvec2 types;   // The palette's first four IDs. Up to twelve more are in a buffer of their own.
};

const uint NO_TYPE = 65535;

uvec4 unpack_halves(uvec2 words) {
    return (words.xxyy >> uvec4(0, 16, 0, 16)) & 0xFFFFu;
}

uvec2 pack_halves(uvec4 halves) {
    return halves.xz | halves.yw << 16;
}

uvec4 unpack_bytes(uint word) {
    return (uvec4(word) >> uvec4(0, 8, 16, 24)) & 0xFFu;
}

// Quantizes descending `weights` to bytes that sum to exactly 255. The first takes the rounding remainder.
uint pack_weights(uvec4 weights) {
    uvec3 rest = weights.yzw * 255u / max(weights.x + weights.y + weights.z + weights.w, 1u);
    return (255u - rest.x - rest.y - rest.z) | rest.x << 8 | rest.y << 16 | rest.z << 24;
}

uvec4 pack_vertex(ivec3 position, float sky, vec3 normal, uint weights) {
    uvec3 quantized_normal = uvec3(round(normal * 511.0) + 511.0);
    uvec2 packed_position = pack_halves(uvec4(position + POSITION_BIAS, sky * 65535.0));
    return uvec4(packed_position, quantized_normal.x | quantized_normal.y << 10 | quantized_normal.z << 20, weights);
}

ivec3 unpack_vertex_position(uvec4 vertex) {
    return ivec3(unpack_halves(vertex.xy).xyz) - POSITION_BIAS;
}

float unpack_vertex_sky_visibility(uvec4 vertex) {
    return float(vertex.y >> 16) / 65535.0;
}

vec3 unpack_vertex_normal(uvec4 vertex) {
    return vec3((uvec3(vertex.z) >> uvec3(0, 10, 20)) & 1023u) / 511.0 - 1.0;
}

// A corner's weights for palette indices `first` to `first` + 3.
vec4 unpack_palette_weights(PackedQuad quad, uint corner, uint weights, uint first) {
    uint palette_indices = (corner < 2u ? quad.palette_indices.x : quad.palette_indices.y) >> (16u * (corner & 1u));
    vec4 values = unpackUnorm4x8(weights);
    vec4 lanes = vec4(0.0);
    for (int slot = 0; slot < 4; slot++) {
        lanes += values[slot]
            * vec4(equal(uvec4(bitfieldExtract(palette_indices, 4 * slot, 4)), first + uvec4(0, 1, 2, 3)));
    }
    return lanes;
}

// Inserts `key` into `keys`, which is sorted in descending order, and drops the smallest.
void insert_sorted_key(inout uvec4 keys, uint key) {
    keys = max(keys, min(uvec4(key), uvec4(key, keys.xyz)));
}

#endif
