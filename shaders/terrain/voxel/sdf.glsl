// The world's signed distance field (SDF): negative in solid, positive in air. src/scene/voxel/field.rs is the CPU
// equivalent. Each vec4 is a dual number: a value and its gradient. The compiler eliminates unused gradients. Detail
// smaller than `filter_width` metres is omitted; callers that determine mesh topology pass 0.
#ifndef VOXEL_FIELD_GLSL
#define VOXEL_FIELD_GLSL

#include "lib/noise.glsl"

struct SdfFbm {
    float frequency;
    float weight; // Of the first octave.
    float gain;
    float lacunarity;
    uint octaves;
    uint seed;
    int vertical_scale;
};

struct SdfLayer {
    SdfFbm noise;
    float amplitude; // Zero for a layer that the world lacks.
    float threshold;
    float region_frequency; // Zero for a layer that is everywhere.
    float region_threshold;
    float region_softness;
};

const uint SHAPE_UNION = 0;
const uint SHAPE_SUBTRACT = 1;
const uint SHAPE_INTERSECT = 2; // Intersection: closes the boundary of an exported region.

struct SdfShape {
    ivec3 metres; // The center is metres + offset.
    vec3 offset;
    vec3 half_size;
    float radius;
    uint effect;
};

struct SdfWorld {
    SdfLayer hills[8];
    SdfLayer cliffs;
    SdfLayer noise_3d;
    SdfLayer caves;
    SdfFbm overhangs;
    SdfShape shapes[65];
    float ground;
    float cliff_softness; // In units of the cliffs' noise,
    float cliff_overhang;     // as is this.
    float cave_depth;
    float cave_height;
    float cave_rounding;
    float cave_closure;
    uint hill_count;
    uint shape_count;
};

layout(binding = AUTO, scalar) uniform WorldBlock { SdfWorld world; };

// The SDF terms that depend only on x and z.
struct Column {
    vec4 height;
    vec4 cliff_outline;
    vec4 cliff_height;
    vec4 noise_3d_amplitude;
    vec4 cave_region_mask;
};

struct SdfSample {
    vec4 distance;
    float depth; // What caves and shapes have added to it: on a cave's wall, the metres of rock overhead.
};

vec4 make_constant(float value) {
    return vec4(value, 0.0, 0.0, 0.0);
}

vec4 multiply_duals(vec4 a, vec4 b) {
    return vec4(a.x * b.x, a.x * b.yzw + b.x * a.yzw);
}

vec4 compute_max(vec4 a, vec4 b) {
    return a.x >= b.x ? a : b;
}

// Polynomial smooth max: blends within `rounding`, and exceeds both inputs by at most `rounding` / 4.
vec4 compute_max(vec4 a, vec4 b, float rounding) {
    float blend = max(1.0 - abs(a.x - b.x) / max(rounding, 1e-9), 0.0);
    vec4 high = compute_max(a, b), low = a.x >= b.x ? b : a;
    return vec4(high.x + 0.25 * rounding * blend * blend, mix(high.yzw, low.yzw, 0.5 * blend));
}

// Rises smoothly from 0 to 1 within `softness` of `threshold`.
vec4 compute_smooth_step(vec4 x, float threshold, float softness) {
    float t = clamp(0.5 + 0.5 * (x.x - threshold) / softness, 0.0, 1.0);
    return vec4(t * t * (3.0 - 2.0 * t), 3.0 * t * (1.0 - t) / softness * x.yzw);
}

vec4 evaluate_noise_2d(ivec2 metres, vec2 offset, float frequency, uint seed) {
    vec3 noise = evaluate_simplex_2d(metres, offset, frequency, seed);
    return vec4(noise.xy, 0.0, noise.z);
}

// Fractional Brownian motion (fBm). An octave fades out between wavelengths of 4 and 2 times `filter_width`. Early-out:
// stops when the remaining amplitude cannot bring `sum.x` into `early_out_range`.
vec4 evaluate_fbm(SdfFbm noise, bool is_3d, ivec3 metres, vec3 offset, float filter_width, vec2 early_out_range) {
    ivec3 frequency_scale = ivec3(1, noise.vertical_scale, 1);
    vec4 sum = vec4(0.0);
    float remaining_amplitude = 1.0;
    for (uint i = 0u; i < noise.octaves && noise.frequency * filter_width < 0.5; i++) {
        if (sum.x + remaining_amplitude < early_out_range.x || sum.x - remaining_amplitude > early_out_range.y) break;
        remaining_amplitude -= noise.weight;
        vec4 octave = is_3d
            ? evaluate_simplex_3d(metres * frequency_scale, offset * frequency_scale, noise.frequency, noise.seed + i)
            * vec4(1.0, frequency_scale) : evaluate_noise_2d(metres.xz, offset.xz, noise.frequency, noise.seed + i);
        sum += noise.weight * min(2.0 - 4.0 * noise.frequency * filter_width, 1.0) * octave;
        noise.frequency *= noise.lacunarity;
        noise.weight *= noise.gain;
    }
    return sum;
}

vec4 evaluate_fbm(SdfFbm noise, bool is_3d, ivec3 metres, vec3 offset, float filter_width) {
    return evaluate_fbm(noise, is_3d, metres, offset, filter_width, vec2(-2.0, 2.0));
}

vec4 evaluate_region_mask(SdfLayer layer, ivec3 metres, vec3 offset) {
    if (layer.region_frequency == 0.0) return make_constant(1.0);
    vec4 noise = evaluate_noise_2d(metres.xz, offset.xz, layer.region_frequency, ~layer.noise.seed);
    return compute_smooth_step(noise, layer.region_threshold, layer.region_softness);
}

Column evaluate_column(ivec3 metres, vec3 offset, float filter_width) {
    Column column = Column(make_constant(world.ground), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0));
    for (uint i = 0u; i < world.hill_count; i++) {
        SdfLayer hills = world.hills[i];
        vec4 noise = evaluate_fbm(hills.noise, false, metres, offset, filter_width);
        column.height += hills.amplitude * multiply_duals(evaluate_region_mask(hills, metres, offset), noise);
    }
    if (world.cliffs.amplitude > 0.0) {
        column.cliff_height = world.cliffs.amplitude * evaluate_region_mask(world.cliffs, metres, offset);
        column.cliff_outline = evaluate_fbm(world.cliffs.noise, false, metres, offset, filter_width);
    }
    if (world.noise_3d.amplitude > 0.0) {
        column.noise_3d_amplitude = world.noise_3d.amplitude * evaluate_region_mask(world.noise_3d, metres, offset);
    }
    if (world.caves.amplitude > 0.0) column.cave_region_mask = evaluate_region_mask(world.caves, metres, offset);
    return column;
}

Column mix_columns(Column a, Column b, float t) {
    return Column(mix(a.height, b.height, t), mix(a.cliff_outline, b.cliff_outline, t),
                  mix(a.cliff_height, b.cliff_height, t), mix(a.noise_3d_amplitude, b.noise_3d_amplitude, t),
                  mix(a.cave_region_mask, b.cave_region_mask, t));
}

// Signed distance to a box with rounded edges.
vec4 evaluate_shape_sdf(SdfShape shape, ivec3 metres, vec3 offset) {
    vec3 from_center = vec3(metres - shape.metres) + (offset - shape.offset);
    vec3 excess = abs(from_center) - shape.half_size;
    float nearest = max(excess.x, max(excess.y, excess.z));
    vec3 outside = max(excess, 0.0);
    vec3 outward = nearest > 1e-6 ? outside : step(nearest, excess);
    return vec4(length(outside) + min(nearest, 0.0) - shape.radius, normalize(outward) * sign(from_center));
}

// With `sign_only`, only the sign of the result is valid.
SdfSample evaluate_sdf_in_column(Column column, ivec3 metres, vec3 offset, float filter_width, bool sign_only) {
    vec4 above_hills = vec4(float(metres.y) + offset.y, 0.0, 1.0, 0.0) - column.height;
    vec4 sdf = above_hills;
    if (column.cliff_height.x > 0.0) {
        // The 3D noise moves the outline, not the ground, so it leaves no floating rock above a plateau.
        vec4 outline = column.cliff_outline;
        float softness = max(world.cliff_softness, filter_width * world.cliffs.noise.frequency);
        if (abs(outline.x - world.cliffs.threshold) < softness + world.cliff_overhang) {
            outline += world.cliff_overhang * evaluate_fbm(world.overhangs, true, metres, offset, filter_width);
        }
        sdf -= multiply_duals(column.cliff_height, compute_smooth_step(outline, world.cliffs.threshold, softness));
    }
    float margin = 1.25 * world.cave_rounding; // Smooth max cannot change the sign below this depth.
    if (column.noise_3d_amplitude.x > (sign_only ? max(abs(sdf.x) - margin, 0.0) : 0.0)) {
        sdf += multiply_duals(column.noise_3d_amplitude,
                              evaluate_fbm(world.noise_3d.noise, true, metres, offset, filter_width));
    }

    float surface_distance = sdf.x;
    if (world.caves.amplitude > 0.0 && !(sign_only && sdf.x > 0.0)) {
        vec4 closure = (column.cave_region_mask - make_constant(1.0)) * world.cave_closure
            - make_constant(world.caves.threshold);
        vec4 excess =
            compute_max(-above_hills - make_constant(world.cave_depth), above_hills - make_constant(world.cave_height));
        vec4 cave = world.caves.amplitude * closure - compute_max(excess, vec4(0.0));
        vec2 early_out_range = (sign_only ? vec2(-margin, 0.0) : vec2(sdf.x - world.cave_rounding, 1e9)) - cave.x;
        cave += world.caves.amplitude * evaluate_fbm(world.caves.noise, true, metres, offset, filter_width,
                                                     early_out_range / world.caves.amplitude);
        sdf = compute_max(sdf, cave, world.cave_rounding);
    }
    for (uint i = 0u; i < world.shape_count; i++) {
        vec4 outside = evaluate_shape_sdf(world.shapes[i], metres, offset);
        uint effect = world.shapes[i].effect;
        sdf = effect == SHAPE_UNION ? -compute_max(-sdf, -outside)
            : compute_max(sdf, effect == SHAPE_SUBTRACT ? -outside : outside);
    }
    return SdfSample(sdf, max(sdf.x - surface_distance, 0.0));
}

SdfSample evaluate_sdf(ivec3 metres, vec3 offset, float filter_width) {
    return evaluate_sdf_in_column(evaluate_column(metres, offset, filter_width), metres, offset, filter_width, false);
}

// Returns +Y where the gradient is zero.
vec3 compute_sdf_normal(vec4 distance) {
    return dot(distance.yzw, distance.yzw) > 1e-12 ? normalize(distance.yzw) : vec3(0.0, 1.0, 0.0);
}

// One step of Newton's method toward the surface.
vec3 compute_newton_step(vec4 distance) {
    return -distance.x * distance.yzw / max(dot(distance.yzw, distance.yzw), 0.25);
}

#endif
