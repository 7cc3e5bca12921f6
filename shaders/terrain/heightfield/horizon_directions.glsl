// Sweep directions of the horizon-based ambient occlusion.
#ifndef HEIGHTFIELD_COMPASS_GLSL
#define HEIGHTFIELD_COMPASS_GLSL

const uint DIRECTION_COUNT = 8;
const ivec2 SWEEP_DIRECTIONS[DIRECTION_COUNT] = ivec2[](
    ivec2(1, 0), ivec2(1, 1), ivec2(0, 1), ivec2(-1, 1), ivec2(-1, 0),
    ivec2(-1, -1), ivec2(0, -1), ivec2(1, -1));
// Occlusion is summed in fixed point, so the result is independent of the order of the atomics.
const float SKY_FIXED_POINT = 4096.0;

// Fraction of the sky's solid angle below a horizon of `slope`.
float compute_horizon_occlusion(float slope) {
    slope = clamp(slope, 0.0, 1e3);
    return slope * inversesqrt(1.0 + slope * slope);
}

#endif
