// Parallel sweep lines along the sun's azimuth across a clipmap level. They step one texel along the major axis, and
// are anchored to the map, so that recentering the level does not move shadows.
#ifndef HEIGHTFIELD_SUN_LINES_GLSL
#define HEIGHTFIELD_SUN_LINES_GLSL

struct SunLines {
    uint along_z;  // Otherwise they step along X.
    int direction; // 1 or -1, away from the sun.
    float shear;   // Texels sideways for each texel along.
    float phase;   // Their sideways shift at the clipmap level's first texel.
    float step_metres;
    vec2 step_drops;          // Metres that the rays from the top and the bottom of the sun's disc fall in a step.
    vec2 coarser_origin; // The clipmap level's first texel in the next coarser clipmap level.
    ivec4 open_sides;    // 1 where the map extends beyond the level: west, north, east, south.
};

layout(binding = AUTO, scalar) uniform SunLinesBlock { SunLines lines; };

// Between (x, z) and (along, sideways), either way.
#define SWIZZLE_SWEEP_AXES(pair) (lines.along_z != 0 ? (pair).yx : (pair).xy)

// Line `n` passes `n - 1 + fract(shift)` texels from the clipmap level's side.
float compute_line_shift(int along) {
    return lines.phase + lines.shear * float(along);
}

#endif
