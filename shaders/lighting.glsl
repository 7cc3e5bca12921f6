// Forward shading. Every terrain type fills a `Surface` and calls `shade_surface`.

#include "view.glsl"
#include "cascades.glsl"
#include "punctual_lights.glsl"
#include "lib/color.glsl"
#include "lib/sky_lighting.glsl"
#include "terrain/heightfield/visibility.glsl"

layout(binding = AUTO, scalar) uniform SkyLightingBlock { SkyLighting sky_lighting; };
layout(binding = AUTO) uniform sampler2D sky_view_lut;

// Whether the color target is B10G11R11.
layout(constant_id = AUTO) const bool PACKED_COLOR = false;
// Without a sky, ambient light is uniform and there is no bounce light.
layout(constant_id = AUTO) const bool HAS_SKY = false;
layout(constant_id = AUTO) const bool REFLECTIONS = false;
layout(constant_id = AUTO) const bool SOFT_SHADOWS = false;
// Set where `Surface.sun_visibility` already includes the heightfield's shadow.
layout(constant_id = AUTO) const bool HAS_OWN_TERRAIN_SHADOW = false;

// At or above this roughness, reflections use the irradiance instead of the sky-view LUT.
const float MAX_REFLECTION_ROUGHNESS = 0.55;
// Assumed sunlit fraction of the visible ground, for bounce light.
const float SUNLIT_GROUND_FRACTION = 0.7;

struct Surface {
    vec3 position; // Relative to the camera.
    vec3 normal;   // Before any normal map.
    vec3 shading_normal;
    vec3 albedo;         // In the weight, wireframe and lod views: the color to show.
    float roughness;
    float metallic;
    float occlusion;      // Ambient occlusion: visible sky, relative to an unoccluded slope with this normal.
    float sun_visibility; // Shadow term in addition to the cascades.
};

// Stochastic rounding to the 6, 6 and 5 mantissa bits of B10G11R11, so that the TAA average is unbiased.
vec3 dither_packed_color(vec3 color, float noise) {
    const uvec3 TRUNCATED_BITS = uvec3(0x1FFFF, 0x1FFFF, 0x3FFFF);
    return uintBitsToFloat((floatBitsToUint(color) + uvec3(noise * vec3(TRUNCATED_BITS))) & ~TRUNCATED_BITS);
}

// Split-sum environment BRDF (Karis 2014): specular reflectance = `f0 * result.x + result.y`.
vec2 approximate_env_brdf(Brdf brdf) {
    vec4 fit = vec4(1.0, 0.0425, 1.04, -0.04) + brdf.roughness * vec4(-1.0, -0.0275, -0.572, 0.022);
    return fit.zw + vec2(-1.04, 1.04) * (min(fit.x * fit.x, exp2(-9.28 * brdf.n_dot_v)) * fit.x + fit.y);
}

// Image-based lighting (IBL) from the sky, plus bounce light from the surrounding ground.
vec3 compute_indirect_light(Brdf brdf, Surface surface) {
    float occlusion = surface.occlusion;
    vec3 irradiance = sky_lighting.sky.constant, bounce_light = vec3(0.0);
    if (HAS_SKY) {
        // Occluders are assumed to be ground of similar albedo. In a cave they are occluded too, so the sum is
        // multiplied by `occlusion` again below.
        bounce_light = SUNLIT_GROUND_FRACTION * sky_lighting.ground_irradiance
            * mix(sky_lighting.ground_color, brdf.diffuse, 0.6);
        irradiance = evaluate_irradiance_sh(sky_lighting.sky, sky_lighting.sun_azimuth, brdf.normal)
            + bounce_light * (1.0 - occlusion * (0.5 + 0.5 * brdf.normal.y));
    }
    if (!REFLECTIONS) return irradiance * brdf.diffuse * occlusion;

    vec3 specular_radiance = irradiance;
    if (HAS_SKY && brdf.roughness < MAX_REFLECTION_ROUGHNESS) {
        vec3 direction = reflect(-brdf.to_eye, brdf.normal);
        vec3 mirror_radiance =
            mix(bounce_light,
                sample_sky_view_lut(sky_view_lut, sky_lighting.sun_azimuth, sky_lighting.horizon, direction),
                smoothstep(-1.0, 1.0, direction.y / (2.0 * brdf.roughness * brdf.roughness)));
        specular_radiance = mix(mirror_radiance, irradiance, smoothstep(0.0, MAX_REFLECTION_ROUGHNESS, brdf.roughness));
    }
    // Energy conservation: specular reflectance is subtracted from the diffuse term. For metals, `multiscatter`
    // restores the energy (up to half) that the single-scattering lobe loses.
    vec2 env_brdf = approximate_env_brdf(brdf);
    vec3 multiscatter = surface.albedo * surface.albedo * (surface.metallic * (1.0 - env_brdf.x - env_brdf.y));
    return occlusion * (specular_radiance * (brdf.f0 * env_brdf.x + env_brdf.y + multiscatter)
                        + irradiance * brdf.diffuse * (1.0 - 0.04 * env_brdf.x - env_brdf.y));
}

vec3 get_sun_color(vec3 position) {
    if (!HAS_SKY) return sky_lighting.sun_color_low;
    float height = position.y + camera.eye_fraction.y + float(camera.eye_metres.y);
    return mix(sky_lighting.sun_color_low, sky_lighting.sun_color_high,
               clamp(height * sky_lighting.height_scale_offset.x + sky_lighting.height_scale_offset.y, 0.0, 1.0));
}

vec3 compute_surface_color(Surface surface, vec2 pixel, float noise) {
    if (VIEW == VIEW_ALBEDO || VIEW == VIEW_WEIGHT) return surface.albedo;
    if (VIEW == VIEW_SLOPE) return evaluate_heatmap(acos(clamp(surface.normal.y, 0.0, 1.0)) / (0.5 * PI));

    vec3 to_eye = normalize(-surface.position);
    float headlight = 0.4 + 0.6 * abs(dot(surface.normal, to_eye));
    if (VIEW == VIEW_WIREFRAME || VIEW == VIEW_LOD) return surface.albedo * headlight;

    Brdf brdf = make_brdf(surface.shading_normal, to_eye, surface.albedo, surface.roughness, surface.metallic);
    // Porous ground self-shadows its specular lobe, which would otherwise desaturate it at grazing angles.
    float porosity = smoothstep(MAX_REFLECTION_ROUGHNESS, 0.85, surface.roughness) * (1.0 - surface.metallic);
    if (HAS_SKY) brdf.specular_scale = mix(1.0, min(0.04 + 0.5 * brdf.n_dot_v, 0.25), porosity);
    vec4 punctual = accumulate_punctual_lights(brdf, surface.position, pixel);
    if (VIEW == VIEW_LIGHTS) return evaluate_heatmap(log2(1.0 + punctual.w) / 8.0) * headlight;

    vec3 facing = VIEW == VIEW_SHADOWS ? surface.normal : surface.shading_normal;
    float sun = dot(facing, sky_lighting.to_sun) > 0.0 ? surface.sun_visibility : 0.0;
    if (!HAS_OWN_TERRAIN_SHADOW && sun > 0.0) sun *= sample_sun_visibility(surface.position);
    if (sun > 0.0) sun *= sample_cascade_visibility(surface.position, surface.normal, noise, SOFT_SHADOWS);
    if (VIEW == VIEW_SHADOWS) return vec3(sun);

    vec3 color = punctual.rgb + compute_indirect_light(brdf, surface);
    if (sun > 0.0) color += sun * get_sun_color(surface.position) * evaluate_brdf(brdf, sky_lighting.to_sun);
    return color;
}

vec4 shade_surface(vec2 pixel, Surface surface) {
    if (VIEW == VIEW_NORMAL) return vec4(surface.normal, 1.0);
    if (VIEW == VIEW_POSITION) return vec4(surface.position + camera.eye_fraction + vec3(camera.eye_metres), 1.0);

    float noise = compute_pixel_noise(pixel);
    // The largest FP16 value is 65504.
    vec3 color = clamp(compute_surface_color(surface, pixel, noise), 0.0, 6e4);
    return vec4(PACKED_COLOR ? dither_packed_color(color, noise) : color, 1.0);
}
