// Point and spot light data shared by the light culling pass and the forward pass.
#ifndef LIGHT_GLSL
#define LIGHT_GLSL

// Pixels along a tile's side.
const uint LIGHT_TILE_SIZE = 32;
// Number of Z-bins (Drobot 2017). They are radial, with logarithmic spacing.
const uint Z_BIN_COUNT = 256;

struct PunctualLight {
    vec3 position;
    float inverse_range_squared;
    vec3 color;       // Linear, times the energy.
    float cone_scale; // The cone's falloff is cosine * scale + offset. A point light has 0 and 1.
    vec3 direction;
    float cone_offset;
};

// Layout of tiled light culling: a bit mask of lights per tile, and a range of light indices per Z-bin.
struct LightGrid {
    uvec2 tile_count;
    uint word_count;   // In one tile's mask.
    float z_bin_scale; // z_bin = log2(distance squared) * scale + offset
    float z_bin_offset;
};

#endif
