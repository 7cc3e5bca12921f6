#version 460
#extension GL_EXT_scalar_block_layout : require
// Generates grass blades on the quads near the camera, every frame. One workgroup processes RUN quads. A blade depends
// only on its quad's position and its index, so it is temporally stable. With distance, high indices fade to zero width
// and the others widen to a few pixels, which keeps coverage constant. Blades are too thin for per-pixel shading: each
// is lit once, here, with the ground's albedo.

#include "lib/noise.glsl"
#include "lighting.glsl"
#include "terrain/materials/triplanar.glsl"
#include "terrain/voxel/blade.glsl"
#include "terrain/voxel/chunk_instance.glsl"
#include "terrain/voxel/grass_blade.glsl"
#include "terrain/voxel/quad.glsl"
#include "terrain/voxel/grass_coverage.glsl"

const uint THREADS = 128;
const uint BATCH_SIZE = 16;
const uint MAX_JOBS = 256;
layout(local_size_x = THREADS) in;

struct GrassJob {
    uint chunk;
    uint first_draw; // There is one for each run.
};

layout(binding = AUTO, scalar) uniform Jobs { GrassJob jobs[MAX_JOBS]; };
layout(binding = AUTO, scalar) writeonly buffer Corners { BladeCorner corners[]; };
// `draws[0]` is not drawn: it is the blade allocation counter.
layout(binding = AUTO, scalar) buffer Draws { DrawIndexedIndirectCommand draws[]; };
layout(push_constant, scalar) uniform Params {
    float width_per_metre; // The width of a distant blade for each metre from the camera.
    float max_distance;  // Draw distance of blades, in metres.
    uint capacity;
} params;

// Metres: the width of a blade near the camera.
const float BLADE_WIDTH = 0.007;
// Blades per square metre, times width and distance: sets the ground coverage seen from eye height.
const float COVER = 28.0;
const float MAX_BLADE_DENSITY = 900.0;
// Each blade of a quad belongs to one of this many tufts.
const uint TUFTS = 56u;

shared uint starts[BATCH_SIZE + 1];
shared float densities[BATCH_SIZE];
shared uint first_blade;

float compute_blade_width(float distance) {
    return max(BLADE_WIDTH, params.width_per_metre * distance);
}

uvec4 get_corner_vertex(ChunkInstance chunk, uint quad, uint corner) {
    return vertices[chunk.first + unpack_halves(quads[quad].corners)[corner]];
}

vec3 get_corner_position(ChunkInstance chunk, uint quad, uint corner) {
    return get_camera_relative_position(chunk, get_corner_vertex(chunk, quad, corner), camera.eye_metres,
                                        camera.eye_fraction);
}

// Fractional blade count of `quad`. Blade width fades to 0 over the top 25% of indices.
float compute_blade_count(ChunkInstance chunk, uint quad) {
    vec3 p[4];
    float max_height = 0.0;
    for (uint corner = 0u; corner < 4u; corner++) {
        p[corner] = get_corner_position(chunk, quad, corner);
        max_height = max(max_height, max(get_blade_height(get_corner_type(quad, corner, 0u)),
                                         get_blade_height(get_corner_type(quad, corner, 1u))));
    }
    vec3 center = 0.25 * (p[0] + p[1] + p[2] + p[3]);
    float distance = length(center), level_area = 0.5 * cross(p[2] - p[0], p[3] - p[1]).y;
    vec3 view_position =
        vec3(dot(center, normalize(camera.right)), dot(center, normalize(camera.down)), dot(center, camera.forward));
    vec2 tan_half_fov = vec2(length(camera.right), length(camera.down));
    bool is_in_view = all(lessThan(abs(view_position.xy) - tan_half_fov * view_position.z,
                                   (0.9 + max_height) * sqrt(1.0 + tan_half_fov * tan_half_fov)));
    if (max_height == 0.0 || distance > params.max_distance || !is_in_view) return 0.0;
    return max(level_area, 0.0) * min(COVER / (compute_blade_width(distance) * distance), MAX_BLADE_DENSITY);
}

// Samples a type at random, in proportion to its blend weight at `barycentrics`.
uint pick_type(ChunkInstance chunk, uint quad, vec4 barycentrics, vec2 random) {
    uint corner =
        uint(dot(step(vec3(barycentrics.x, barycentrics.x + barycentrics.y, 1.0 - barycentrics.w), random.xxx),
                 vec3(1.0)));
    vec4 probabilities = unpackUnorm4x8(get_corner_vertex(chunk, quad, corner).w);
    probabilities *= probabilities;
    vec3 sums =
        vec3(probabilities.x, probabilities.x + probabilities.y, probabilities.x + probabilities.y + probabilities.z);
    return get_corner_type(quad, corner,
                           uint(dot(step(sums, vec3(0.99 * random.y * (sums.z + probabilities.w))), vec3(1.0))));
}

// Builds and lights blade `blade_index` of the quad's `count`.
void generate_blade(ChunkInstance chunk, uint quad, uint blade_index, float count, uint first_corner) {
    ivec3 middle = (unpack_vertex_position(get_corner_vertex(chunk, quad, 0u))
                    + unpack_vertex_position(get_corner_vertex(chunk, quad, 2u))) / 2;
    uint key = compute_hash(chunk.origin * POSITION_STEPS + middle, 0u), tuft = blade_index % TUFTS;
    vec4 random = generate_random4(key + 977u * tuft), extra_random = generate_random4(key + 977u * tuft + 1u);

    // Roberts's R2 low-discrepancy sequence distributes any number of tufts evenly.
    vec4 barycentrics =
        get_barycentric_weights(fract(unpackUnorm2x16(key) + float(tuft) * vec2(0.7549, 0.5698) + 0.08 * random.xy));
    vec4 normal_and_sky = vec4(0.0);
    vec3 root = vec3(0.0);
    for (uint corner = 0u; corner < 4u; corner++) {
        uvec4 vertex = get_corner_vertex(chunk, quad, corner);
        root += barycentrics[corner] * get_corner_position(chunk, quad, corner);
        normal_and_sky += barycentrics[corner]
            * vec4(unpack_vertex_normal(vertex), unpack_vertex_sky_visibility(vertex));
    }
    vec3 normal = normalize(normal_and_sky.xyz + vec3(0.0, 1e-6, 0.0)), offset = root + camera.eye_fraction;
    uint type = pick_type(chunk, quad, barycentrics, extra_random.xy);
    bool uses_top_material = normal.y > 0.0 && extra_random.z < compute_triplanar_weights(normal).y;

    // A 0.15 m footprint filters out the texture's own blades and keeps its low-frequency variation.
    TerrainPoint point =
        make_terrain_point(camera.eye_metres, offset, normal, float(camera.eye_metres.y) + offset.y, 0.15);
    MaterialSample material_sample =
        evaluate_terrain_material(point, TerrainBlend(uvec4(type), vec4(1.0, 0.0, 0.0, 0.0)));
    float width = compute_blade_width(length(root)) * min((count - float(blade_index)) / (0.25 * count), 1.0);
    Tuft tuft_parameters =
        Tuft(root, uses_top_material ? get_blade_height(type) : 0.0, terrain_materials[get_top_material(type)].flowers,
             compute_blade_fade(length(root), params.max_distance), random.zw);
    Blade blade = build_blade(tuft_parameters, point, material_sample, width, ~key + 613u * blade_index);

    vec4 clip = camera.clip_from_world * vec4(blade.fold, 1.0);
    vec2 pixel = clamp(0.5 * clip.xy / max(clip.w, NEAR) + 0.5, 0.0, 0.9999) * camera.size;
    // Approximates translucency by bending the normal toward the sun.
    vec3 facing = normalize(blade.facing + 0.2 * tuft_parameters.distance_fade * sky_lighting.to_sun);
    Surface surface = Surface(blade.fold, normal, facing, blade.albedo, 1.0, 0.0, normal_and_sky.w, 1.0);
    vec3 lit = min(compute_surface_color(surface, pixel, extra_random.w), 4e4);

    vec3 positions[4] = vec3[](blade.fold - blade.side, blade.root, blade.fold + blade.side, blade.tip);
    for (uint i = 0u; i < 4u; i++) corners[first_corner + i] = BladeCorner(positions[i], lit * blade.shades[i]);
}

void main() {
    GrassJob job = jobs[gl_WorkGroupID.y];
    ChunkInstance chunk = chunks[job.chunk];
    uint thread = gl_LocalInvocationIndex, start = gl_WorkGroupID.x * BATCH_SIZE;
    if (start >= chunk.quads) return;
    if (thread < BATCH_SIZE) {
        densities[thread] = start + thread < chunk.quads ? compute_blade_count(chunk, chunk.first + start + thread)
            : 0.0;
    }
    barrier();

    // The storage offset varies between frames, but the draw order is deterministic.
    if (thread == 0u) {
        uint count = starts[0] = 0u;
        for (uint i = 0u; i < BATCH_SIZE; i++) starts[i + 1u] = count += uint(ceil(densities[i]));
        first_blade = atomicAdd(draws[0].index_count, count);
        if (first_blade + count > params.capacity) count = starts[BATCH_SIZE] = 0u;
        draws[job.first_draw + gl_WorkGroupID.x] = make_quad_draw_command(first_blade, count, 0u);
    }
    barrier();

    for (uint blade = thread, i = 0u; blade < starts[BATCH_SIZE]; blade += THREADS) {
        while (starts[i + 1u] <= blade) i++;
        generate_blade(chunk, chunk.first + start + i, blade - starts[i], densities[i], 4u * (first_blade + blade));
    }
}
