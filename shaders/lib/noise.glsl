// Simplex noise (Perlin 2001; derivatives as in Gustavson 2005) whose precision is independent of position. FP32
// resolves only 6 cm at 1,000 km, so a position is integer `metres` plus a small `offset`. The integer part is scaled
// in 32.32 fixed point: the high word is the lattice cell, and only the fraction is converted to float.
// src/scene/voxel/noise.rs computes the same values on the CPU.
#ifndef LIB_NOISE_GLSL
#define LIB_NOISE_GLSL

// Large odd numbers that spread each lattice axis over all 32 bits.
const uvec3 LATTICE_PRIMES = uvec3(0x9E3779B1u, 0x85EBCA77u, 0xC2B2AE3Du);

// Integer hash with full avalanche (Wellons's "lowbias32" constants).
uint compute_hash(uint x) {
    x = (x ^ (x >> 16)) * 0x7FEB352Du;
    x = (x ^ (x >> 15)) * 0x846CA68Bu;
    return x ^ (x >> 16);
}

uint compute_hash(ivec2 cell, uint seed) {
    uvec2 axis_keys = uvec2(cell) * LATTICE_PRIMES.xy;
    return compute_hash(axis_keys.x + axis_keys.y + compute_hash(seed));
}

uint compute_hash(ivec3 cell, uint seed) {
    uvec3 axis_keys = uvec3(cell) * LATTICE_PRIMES;
    return compute_hash(axis_keys.x + axis_keys.y + axis_keys.z + compute_hash(seed));
}

// A hash as a number in [0, 1).
float hash_to_unit(uint bits) {
    return float(bits >> 8) * (1.0 / 16777216.0);
}

// metres * scale, plus a constant, as `integer_part` (modulo 2^32) and `fraction`.
void multiply_fixed_point(int metres, float scale, out uint integer_part, out float fraction) {
    uint biased = uint(metres) + 0x80000000u;
    uint low;
    umulExtended(biased, uint(fract(scale) * 4294967296.0), integer_part, low);
    integer_part += biased * uint(scale);
    fraction = hash_to_unit(low);
}

// A key is a sum of large multiples already, so half of `compute_hash` mixes it well enough.
int mix_key(uint key) {
    return int((key ^ (key >> 15)) * 0x846CA68Bu);
}

// Contribution (value, gradient) of the lattice point at `-to_point`.
vec3 evaluate_simplex_corner(vec2 to_point, uint key) {
    int bits = mix_key(key);
    vec2 gradient = vec2(bits | 1, bits << 16);
    float falloff = max(0.5 - dot(to_point, to_point), 0.0);
    float ramp = dot(gradient, to_point);
    return falloff * falloff * (falloff * inversesqrt(dot(gradient, gradient)))
        * vec3(falloff * ramp, falloff * gradient - 8.0 * ramp * to_point);
}

vec4 evaluate_simplex_corner(vec3 to_point, uint key) {
    int bits = mix_key(key);
    vec3 gradient = vec3(bits | 1, bits << 10, bits << 20);
    float falloff = max(0.5 - dot(to_point, to_point), 0.0);
    float ramp = dot(gradient, to_point);
    return falloff * falloff * (falloff * inversesqrt(dot(gradient, gradient)))
        * vec4(falloff * ramp, falloff * gradient - 8.0 * ramp * to_point);
}

// The value, in -1..1, then its gradient per metre. `frequency` is in cycles per metre.
vec3 evaluate_simplex_2d(ivec2 metres, vec2 offset, float frequency, uint seed) {
    const float SKEW = 0.36602540;   // (sqrt(3) - 1) / 2
    const float UNSKEW = 0.21132487; // (3 - sqrt(3)) / 6
    uvec3 integer_part;
    vec3 fraction;
    multiply_fixed_point(metres.x, frequency, integer_part.x, fraction.x);
    multiply_fixed_point(metres.y, frequency, integer_part.y, fraction.y);
    multiply_fixed_point(metres.x + metres.y, frequency * SKEW, integer_part.z, fraction.z);
    vec2 skewed = fraction.xy + fraction.z + (offset + (offset.x + offset.y) * SKEW) * frequency;
    vec2 carry = floor(skewed);
    uvec2 axis_keys = (integer_part.xy + integer_part.z + uvec2(ivec2(carry))) * LATTICE_PRIMES.xy;
    uint key = axis_keys.x + axis_keys.y + compute_hash(seed);

    vec2 cell_position = skewed - carry;
    vec2 first = cell_position - (cell_position.x + cell_position.y) * UNSKEW;
    bool x_leads = cell_position.x >= cell_position.y;
    vec3 sum = evaluate_simplex_corner(first, key);
    sum += evaluate_simplex_corner(first - vec2(x_leads, !x_leads) + UNSKEW,
                                   key + (x_leads ? LATTICE_PRIMES.x : LATTICE_PRIMES.y));
    sum += evaluate_simplex_corner(first - 1.0 + 2.0 * UNSKEW, key + LATTICE_PRIMES.x + LATTICE_PRIMES.y);
    return 99.0 * vec3(sum.x, sum.yz * frequency);
}

uint get_lattice_key_offset(bvec3 axes) {
    uvec3 axis_keys = mix(uvec3(0), LATTICE_PRIMES, axes);
    return axis_keys.x + axis_keys.y + axis_keys.z;
}

// The value, in -1..1, then its gradient per metre. `frequency` is in cycles per metre.
vec4 evaluate_simplex_3d(ivec3 metres, vec3 offset, float frequency, uint seed) {
    const float SKEW = 1.0 / 3.0;
    const float UNSKEW = 1.0 / 6.0;
    uvec4 integer_part;
    vec4 fraction;
    multiply_fixed_point(metres.x, frequency, integer_part.x, fraction.x);
    multiply_fixed_point(metres.y, frequency, integer_part.y, fraction.y);
    multiply_fixed_point(metres.z, frequency, integer_part.z, fraction.z);
    multiply_fixed_point(metres.x + metres.y + metres.z, frequency * SKEW, integer_part.w, fraction.w);
    vec3 skewed = fraction.xyz + fraction.w + (offset + (offset.x + offset.y + offset.z) * SKEW) * frequency;
    vec3 carry = floor(skewed);
    uvec3 axis_keys = (integer_part.xyz + integer_part.w + uvec3(ivec3(carry))) * LATTICE_PRIMES;
    uint key = axis_keys.x + axis_keys.y + axis_keys.z + compute_hash(seed);

    // The simplex's corners are reached by stepping along the axes from the largest coordinate to the smallest.
    vec3 cell_position = skewed - carry;
    vec3 first = cell_position - (cell_position.x + cell_position.y + cell_position.z) * UNSKEW;
    bool xy = cell_position.x >= cell_position.y;
    bool xz = cell_position.x >= cell_position.z, yz = cell_position.y >= cell_position.z;
    bvec3 second = bvec3(xy && xz, !xy && yz, !xz && !yz);
    bvec3 third = bvec3(xy || xz, !xy || yz, !xz || !yz);
    vec4 sum = evaluate_simplex_corner(first, key);
    sum += evaluate_simplex_corner(first - vec3(second) + UNSKEW, key + get_lattice_key_offset(second));
    sum += evaluate_simplex_corner(first - vec3(third) + 2.0 * UNSKEW, key + get_lattice_key_offset(third));
    sum += evaluate_simplex_corner(first - 1.0 + 3.0 * UNSKEW, key + get_lattice_key_offset(bvec3(true)));
    return 107.0 * vec4(sum.x, sum.yzw * frequency);
}

#endif
