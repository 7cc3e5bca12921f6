// Aerial perspective and the background: sky, sun disc, stars, clouds and the ground plane around the map.

#include "view.glsl"
#include "lib/sky_lighting.glsl"
#include "lib/noise.glsl"

struct AtmosphereUniform {
    vec3 sun_color;                 // Above the atmosphere.
    float haze;
    float clouds;
    float aerial_perspective_scale; // Of the aerial perspective.
    float altitude;                 // The camera's, in kilometres.
    float sky_view_horizon;         // Zenith cosine of the first row of `camera_sky_view_lut`.
    float km_per_world_metre;       // Kilometres of atmosphere per world metre.
    float floor_height;             // Of the ground plane or the water, in metres above the camera.
    float floor_horizon;            // Zenith cosine of that plane's horizon.
    float fade_distance;            // Draw distance of unbounded terrain, in metres.
};

layout(binding = AUTO, scalar) uniform SkyLightingBlock { SkyLighting sky_lighting; };
layout(binding = AUTO, scalar) uniform AtmosphereBlock { AtmosphereUniform atmosphere; };
layout(binding = AUTO) uniform sampler2D transmittance;
layout(binding = AUTO) uniform sampler2D camera_sky_view_lut;
layout(binding = AUTO) uniform sampler2D ground_sky_view_lut;
layout(binding = AUTO) uniform sampler3D aerial_perspective_lut;
layout(binding = AUTO) uniform sampler2D cirrus;

layout(constant_id = AUTO) const bool HAS_SKY = false;

// Zenith cosine range below the horizon over which the sky fades into the ground plane.
const float HORIZON_FADE_RANGE = 0.07;
// Kilometres.
const float CLOUD_ALTITUDE = 10.0;
const float CLOUD_TILE = 45.0;

// Mean of exp(-altitude / scale_height) along a straight segment between altitudes `from` and `to`.
float compute_mean_density(float from, float to, float scale_height) {
    float height_ratio = max(abs(to - from) / scale_height, 1e-2);
    return exp(-min(from, to) / scale_height) * (1.0 - exp(-height_ratio)) / height_ratio;
}

// Aerial perspective over `metres`. The atmosphere is plane-parallel here, so optical depth has a closed form.
vec3 apply_aerial_perspective(vec3 color, vec3 direction, float metres) {
    if (!HAS_SKY) return color;
    float distance_km = metres * atmosphere.km_per_world_metre;
    float altitude = max(atmosphere.altitude + distance_km * direction.y, 0.0);
    vec3 extinction = RAYLEIGH_SCATTERING * compute_mean_density(atmosphere.altitude, altitude, RAYLEIGH_SCALE_HEIGHT)
        + MIE_EXTINCTION * (atmosphere.haze * compute_mean_density(atmosphere.altitude, altitude, MIE_SCALE_HEIGHT));

    vec3 uvw = vec3(encode_azimuth(direction, sky_lighting.sun_azimuth), 0.5
                    + 0.5 * sign(direction.y) * sqrt(abs(direction.y)), sqrt(distance_km / AERIAL_PERSPECTIVE_RANGE));
    vec3 size = vec3(textureSize(aerial_perspective_lut, 0));
    return mix(textureLod(aerial_perspective_lut, (uvw * (size - 1.0) + 0.5) / size, 0.0).rgb, color,
               exp(-extinction * (distance_km * atmosphere.aerial_perspective_scale)));
}

vec3 shade_sun_disc(vec3 direction) {
    float center_distance = distance(direction, sky_lighting.to_sun);
    if (center_distance > SUN_RADIUS + camera.pixel_angle) return vec3(0.0);
    float coverage = clamp((SUN_RADIUS - center_distance) / camera.pixel_angle + 0.5, 0.0, 1.0);
    // Limb darkening. This linear law averages 1 over the disc.
    float limb = 0.5 + 0.75 * sqrt(max(1.0 - center_distance * center_distance / (SUN_RADIUS * SUN_RADIUS), 0.0));
    vec3 light = atmosphere.sun_color * sample_transmittance_lut(transmittance, atmosphere.altitude, direction.y)
        * (limb / (SUN_RADIUS * SUN_RADIUS));
    // The largest FP16 value is 65504.
    return light * (coverage / max(max(light.r, light.b) / 3e4, 1.0));
}

// Procedural star field: one star per lattice cell, most of them too faint to be visible.
vec3 shade_stars(vec3 direction) {
    const float CELLS = 60.0;
    // By day, or below the horizon. On a test of uniforms alone, lavapipe 22 would compile, and leak, a shader in every
    // frame.
    if (max(sky_lighting.to_sun.y + 0.05, -direction.y) > 0.0) return vec3(0.0);
    ivec3 cell = ivec3(floor(direction * CELLS));
    uint key = compute_hash(cell, 0);
    vec3 star_position = vec3(cell) + 0.2 + 0.6 * vec3(uvec3(key, key >> 8, key >> 16) & 255u) / 255.0;
    float width = max(0.6 * camera.pixel_angle, 3e-4);
    float center_distance = distance(normalize(star_position), direction) / width;
    float flux = 1e-9 * pow(hash_to_unit(compute_hash(key)), 24.0);
    return atmosphere.sun_color
        * (flux / (width * width) * exp(-center_distance * center_distance) * smoothstep(0.0, 0.3, direction.y));
}

// Composites a cirrus layer over `sky`. It casts no shadow, and fades out as the camera nears its altitude.
vec3 composite_clouds(vec3 sky, vec3 direction) {
    float fade = smoothstep(1.0, 4.0, CLOUD_ALTITUDE - atmosphere.altitude) * smoothstep(0.0, 0.1, direction.y);
    if (atmosphere.clouds * fade == 0.0) return sky;
    float distance_km = intersect_altitude_shell(CLOUD_ALTITUDE, atmosphere.altitude, direction.y);
    float slant = distance_km / (CLOUD_ALTITUDE - atmosphere.altitude);
    vec2 uv = mat2(0.8, -0.6, 0.6, 0.8) * (1e-3 * vec2(camera.eye_metres.xz) + distance_km * direction.xz) / CLOUD_TILE;
    float level = log2(0.6 * distance_km * slant * camera.pixel_angle * float(textureSize(cirrus, 0).x) / CLOUD_TILE);
    float coverage = textureLod(cirrus, uv, level).r + 0.7 * textureLod(cirrus, uv.yx * 0.19, max(level - 2.4, 2.0)).g;
    float thickness = max(coverage + 1.4 * atmosphere.clouds - 0.55, 0.0) * min(10.0 * atmosphere.clouds, 1.0);

    // Uses the sun's zenith angle at the cloud, which stays lit after sunset on the ground.
    float cosine = dot(direction, sky_lighting.to_sun);
    float sun_cos_zenith =
        ((PLANET_RADIUS + atmosphere.altitude) * sky_lighting.to_sun.y + distance_km * cosine)
        / (PLANET_RADIUS + CLOUD_ALTITUDE);
    vec3 light = atmosphere.sun_color * sample_sun_transmittance(transmittance, CLOUD_ALTITUDE, sun_cos_zenith)
        * (0.2 + 0.3 * evaluate_henyey_greenstein(cosine, 0.7)) + sky_lighting.sky.constant;
    return mix(sky, apply_aerial_perspective(light, direction, distance_km / atmosphere.km_per_world_metre),
               fade * (1.0 - exp(-0.6 * thickness * thickness * sqrt(slant))));
}

// Sky and ground plane. `is_unoccluded` is false behind fading terrain, which still occludes the sun and stars.
vec3 shade_sky(vec3 direction, bool is_unoccluded) {
    vec3 sky =
        sample_sky_view_lut(camera_sky_view_lut, sky_lighting.sun_azimuth, atmosphere.sky_view_horizon, direction);
    float below = atmosphere.floor_horizon - direction.y;
    if (below <= 0.0) {
        return composite_clouds(is_unoccluded ? sky + shade_sun_disc(direction) + shade_stars(direction) : sky,
                                direction);
    }
    vec3 ground_plane = apply_aerial_perspective(sky_lighting.ground_color * sky_lighting.ground_irradiance, direction,
                                                 min(atmosphere.floor_height, 0.0) / direction.y);
    return mix(ground_plane, sky, exp(-below / HORIZON_FADE_RANGE));
}
