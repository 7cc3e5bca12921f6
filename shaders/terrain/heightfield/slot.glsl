// The layout of the tile atlases.
#ifndef HEIGHTFIELD_SLOT_GLSL
#define HEIGHTFIELD_SLOT_GLSL

// Texels along a slot: a tile's 129 samples and one more on each side, so that slopes are continuous across tiles.
const uint SLOT_TEXELS = 131;

struct TilePlacement {
    ivec2 slot;       // The slot's first texel.
    ivec2 first_cell; // Of the tile, among its level's cells.
    int level;
};

#endif
