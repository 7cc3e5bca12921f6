#version 460
#extension GL_EXT_scalar_block_layout : require
// Generates the tiling cirrus texture once: streaks in R, and isotropic coverage noise in G.

#include "lib/noise.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) writeonly uniform image2D tile;

// Perlin's gradient noise, about -1..1, with `cells` across the tile so that it repeats.
float evaluate_tiling_noise(vec2 uv, ivec2 cells, uint seed) {
    vec2 position = fract(uv) * vec2(cells), fraction = fract(position);
    vec2 ease = fraction * fraction * fraction * (10.0 + fraction * (6.0 * fraction - 15.0));
    float sum = 0.0;
    for (int index = 0; index < 4; index++) {
        ivec2 corner = ivec2(index & 1, index >> 1);
        int bits = int(compute_hash((ivec2(position) + corner) % cells, seed));
        vec2 weight = mix(1.0 - ease, ease, vec2(corner));
        sum += weight.x * weight.y * dot(vec2(bits >> 16, (bits << 16) >> 16) / 16384.0, fraction - vec2(corner));
    }
    return sum;
}

float evaluate_tiling_fbm(vec2 uv, ivec2 cells, int count, float gain, uint seed) {
    float sum = 0.0;
    for (int octave = 0; octave < count; octave++) {
        sum += pow(gain, float(octave)) * evaluate_tiling_noise(uv, cells << octave, seed + octave);
    }
    return sum;
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 uv = vec2(texel) / vec2(imageSize(tile));
    // Anisotropic fBm with domain warping gives the streaks.
    vec2 warped_uv = uv + vec2(0.05, 0.03)
        * vec2(evaluate_tiling_noise(uv, ivec2(3), 10), evaluate_tiling_fbm(uv, ivec2(3), 4, 0.42, 20));
    float streaks = evaluate_tiling_fbm(warped_uv, ivec2(3, 11), 5, 0.68, 30);
    float coverage = evaluate_tiling_fbm(uv, ivec2(5), 6, 0.62, 40);
    imageStore(tile, texel, vec4(0.5 * streaks + 0.35 * coverage, coverage, 0.0, 0.0));
}
