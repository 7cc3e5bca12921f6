// A horizontal water plane, shaded from the depth buffer without geometry. The includer has included
// passes/sky/aerial_perspective.glsl, and defines `fetch_color`, `fetch_depth` and `get_sample_position`.

#include "lib/brdf.glsl"
#include "terrain/heightfield/visibility.glsl"

struct WaterUniform {
    vec3 color;
    float clarity;
    float waves;
    float time;
};

layout(binding = AUTO, scalar) uniform WaterBlock { WaterUniform water; };

layout(constant_id = AUTO) const bool HAS_WATER = false;

// Relative to green's.
const vec3 WATER_EXTINCTION = vec3(3.0, 1.0, 1.1);
// Water depth in metres where there is no bed.
const float INFINITE_DEPTH = 1e6;
const int WAVE_OCTAVES = 4;
const int SSR_STEP_COUNT = 16;

// Returns the slope along X and Z and, in `z`, the slope variance of waves smaller than `footprint` metres.
vec3 compute_wave_slope(vec2 coordinates, float footprint) {
    ivec2 metres = camera.eye_metres.xz + ivec2(coordinates);
    vec2 offset = camera.eye_fraction.xz + coordinates - trunc(coordinates);
    // Low-frequency noise modulates the steepness: the only wave detail that is visible at a distance.
    float gusts = evaluate_simplex_2d(metres, offset, 1.0 / 1900.0, 7).x * (1.0 - smoothstep(200.0, 900.0, footprint))
        + 0.5 * evaluate_simplex_2d(metres, offset, 1.0 / 310.0, 8).x * (1.0 - smoothstep(30.0, 150.0, footprint));
    float steepness = 0.1 * water.waves * (1.0 + 0.3 * gusts);

    vec3 sum = vec3(0.0, 0.0, 0.5 * steepness * steepness);
    float wavelength = 14.0;
    for (int octave = 0; octave < WAVE_OCTAVES; octave++, wavelength *= 0.35) {
        float fade = 1.0 - smoothstep(0.1 * wavelength, 0.5 * wavelength, footprint);
        sum.z += steepness * steepness * (1.0 - fade * fade);
        if (fade == 0.0) continue;
        // Deep-water dispersion: phase speed is proportional to sqrt(wavelength).
        vec2 drift = vec2(cos(float(octave)), sin(float(octave))) * (0.5 * sqrt(wavelength) * water.time);
        sum.xy += evaluate_simplex_2d(metres, offset - drift, 1.0 / wavelength, octave).yz
            * (0.35 * wavelength * steepness * fade);
    }
    return sum;
}

// Pixels, and depth.
vec3 project_to_screen(vec4 point) {
    vec4 clip = camera.clip_from_world * point;
    return vec3((0.5 * clip.xy / clip.w + 0.5) * camera.size, clip.z / clip.w);
}

// Screen-space reflection (SSR): linear search, then binary refinement. Returns the hit color, and confidence in `a`.
vec4 trace_ssr(vec3 origin, vec3 direction, float noise) {
    if (dot(direction, camera.forward) < 0.05) return vec4(0.0);
    // On screen, depth is linear along the ray, which ends at its vanishing point or the image's edge.
    vec3 start = project_to_screen(vec4(origin, 1.0)), ray_delta = project_to_screen(vec4(direction, 0.0)) - start;
    vec2 max_t =
        mix(start.xy, camera.size - start.xy, greaterThan(ray_delta.xy, vec2(0.0))) / max(abs(ray_delta.xy), 1e-3);
    ray_delta *= min(0.999 * min(max_t.x, max_t.y), 1.0);

    float t_front = 0.0, t_behind = -1.0;
    for (int index = 1; index <= SSR_STEP_COUNT && t_behind < 0.0; index++) {
        // Steps are short at both ends: for the near shore, and for distant terrain near the vanishing point.
        float t = smoothstep(0.0, SSR_STEP_COUNT - 1.0, float(index) - noise);
        vec3 point = start + t * ray_delta;
        // Geometry nearer than the ray origin occludes the ray but is not a hit.
        float scene_depth = fetch_depth(ivec2(point.xy), 0);
        if (scene_depth > max(point.z, 0.0) && scene_depth < 1.05 * start.z) t_behind = t;
        else t_front = t;
    }
    if (t_behind < 0.0) return vec4(0.0);
    for (int iteration = 0; iteration < 4; iteration++) {
        float t = 0.5 * (t_front + t_behind);
        vec3 point = start + t * ray_delta;
        if (fetch_depth(ivec2(point.xy), 0) > max(point.z, 0.0)) t_behind = t;
        else t_front = t;
    }

    vec2 hit = start.xy + t_behind * ray_delta.xy;
    float hit_distance = max(NEAR / fetch_depth(ivec2(hit), 0) - NEAR / start.z, 0.0);
    return vec4(apply_aerial_perspective(fetch_color(ivec2(hit), 0), direction, hit_distance),
                smoothstep(0.0, 0.08, hit.y / camera.size.y));
}

// Beer-Lambert extinction of `color` over `metres` of water, lit by the sky and by `sun_visibility` of the sun.
vec3 apply_water_extinction(vec3 color, float metres, float sun_visibility) {
    vec3 sky_irradiance = evaluate_irradiance_sh(sky_lighting.sky, sky_lighting.sun_azimuth, vec3(0.0, 1.0, 0.0));
    vec3 deep_color = water.color * mix(sky_irradiance, sky_lighting.ground_irradiance, sun_visibility);
    return mix(deep_color, color, exp(-WATER_EXTINCTION * (metres / water.clarity)));
}

// The surface at `metres` along `direction`, over a bed of color `bed` that lies `depth` below it.
vec3 shade_water_surface(vec3 direction, float metres, vec3 bed, float depth, float noise) {
    vec3 position = direction * metres;
    vec3 slope = compute_wave_slope(position.xz, metres * camera.pixel_angle * inversesqrt(-direction.y));
    // At grazing angles, masking biases the visible normals toward the camera, so distant water reflects higher, darker
    // sky.
    float slope_deviation = sqrt(slope.z);
    vec2 visible_slope = slope.xy
        + direction.xz * (slope_deviation * slope_deviation / (slope_deviation - 2.0 * direction.y));
    vec3 normal = normalize(vec3(-visible_slope.x, 1.0, -visible_slope.y));
    vec3 reflection = reflect(direction, normal);
    reflection.y = abs(reflection.y);

    vec4 terrain = trace_ssr(position, reflection, noise);
    vec3 sky = HAS_SKY
        ? sample_sky_view_lut(ground_sky_view_lut, sky_lighting.sun_azimuth, sky_lighting.horizon, reflection)
        : sky_lighting.sky.constant;
    float fresnel = mix(0.02, 1.0, compute_schlick_weight(clamp(-dot(direction, normal), 0.0, 1.0)));

    // Path length: down to the bed, and back along the refracted ray. The refractive index is 1.33.
    float path = depth * (1.0 + inversesqrt(1.0 - dot(direction.xz, direction.xz) / (1.33 * 1.33)));
    float sun_visibility = sample_sun_visibility(position);
    vec3 color = mix(apply_water_extinction(bed, path, sun_visibility), mix(sky, terrain.rgb, terrain.a), fresnel);

    // GGX alpha approximates the slope's standard deviation, plus the sun's angular radius.
    Brdf specular_brdf = make_brdf(normalize(vec3(-slope.x, 1.0, -slope.y)), -direction, vec3(0.0),
                                   sqrt(slope_deviation + SUN_RADIUS), 0.0);
    specular_brdf.f0 = vec3(0.02);
    return color
        + sun_visibility * sky_lighting.sun_color_low * evaluate_brdf(specular_brdf, sky_lighting.to_sun)
            * (1.0 - terrain.a);
}

// Depth below the water level of the point at `coordinates`. `tolerance` bounds the rasterization error.
float compute_water_depth(vec2 coordinates, float depth, out float tolerance) {
    tolerance = (0.01 * camera.pixel_angle + 2e-6) * NEAR / depth + 1e-3;
    return atmosphere.floor_height - compute_view_ray(coordinates).y * NEAR / depth;
}

bool is_at_water_level(ivec2 pixel) {
    pixel = clamp(pixel, ivec2(0), ivec2(camera.size) - 1);
    float depth = fetch_depth(pixel, 0), tolerance;
    return depth > 0.0 && abs(compute_water_depth(vec2(pixel) + get_sample_position(0), depth, tolerance)) < tolerance;
}

// Elevation files store a sea as flat terrain at water level, without a bed. The neighbor test distinguishes that from
// a shoreline.
float compute_bed_depth(vec2 coordinates, float depth) {
    if (depth == 0.0) return INFINITE_DEPTH;
    float tolerance, below = compute_water_depth(coordinates, depth, tolerance);
    if (abs(below) >= tolerance) return below;
    for (int side = -1; side <= 1; side += 2) {
        if (is_at_water_level(ivec2(coordinates) + ivec2(side, 0))
            && is_at_water_level(ivec2(coordinates) + ivec2(0, side))) {
            return INFINITE_DEPTH;
        }
    }
    return below;
}

// Composites water over `scene_color`, the pixel at `coordinates`. `bed` is the terrain color without aerial
// perspective, and `opacity` the terrain's opacity. Where water covers the terrain, `depth` becomes the water's.
// `background_fraction` is multiplied by 1 minus the water coverage.
vec3 composite_water(vec3 scene_color, vec3 bed, float opacity, vec2 coordinates, inout float depth,
                     inout float background_fraction) {
    vec3 ray = compute_view_ray(coordinates), direction = normalize(ray);
    float to_surface = atmosphere.floor_height / direction.y;
    // The camera is under water. `coordinates` is never negative: it is the lavapipe workaround of `shade_stars`.
    if (min(atmosphere.floor_height, coordinates.x) >= 0.0) {
        float to_ground = depth > 0.0 ? length(ray) * NEAR / depth : INFINITE_DEPTH;
        background_fraction = 0.0;
        return apply_water_extinction(scene_color, direction.y > 0.0 ? min(to_surface, to_ground) : to_ground, 1.0);
    }
    if (direction.y >= 0.0) return scene_color;

    // The shore fades over 0.15 m of depth, plus a term for pixel size. Open sea ends at the planet's horizon.
    float below = compute_bed_depth(coordinates, depth);
    float shore_coverage = smoothstep(0.0, 0.15 + 0.05 * to_surface * camera.pixel_angle, below);
    float open_sea_coverage = clamp((atmosphere.floor_horizon - direction.y) / camera.pixel_angle + 0.5, 0.0, 1.0);
    float coverage = mix(open_sea_coverage, shore_coverage, opacity);
    if (coverage == 0.0) return scene_color;

    background_fraction *= 1.0 - coverage;
    depth = max(depth, NEAR * length(ray) / to_surface);
    vec3 surface = shade_water_surface(direction, to_surface, bed, max(below, 0.0)
                                       + 10.0 * water.clarity * (1.0 - opacity), compute_pixel_noise(coordinates));
    return mix(scene_color, apply_aerial_perspective(min(surface, 3e4), direction, to_surface), coverage);
}
