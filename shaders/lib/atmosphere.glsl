// Atmosphere model (Rayleigh, Mie, ozone) and the parameterization of its LUTs. After Hillaire, "A Scalable and
// Production Ready Sky and Atmosphere Rendering Technique" (2020). Lengths are in kilometres; `cos_zenith` is the
// cosine of a direction's zenith angle (mu in the paper).
#ifndef ATMOSPHERE_GLSL
#define ATMOSPHERE_GLSL

const float PLANET_RADIUS = 6360.0;
const float ATMOSPHERE_HEIGHT = 100.0;
// Radians.
const float SUN_RADIUS = 0.00465;

// RGB coefficients per kilometre at sea level. Density falls by a factor of e per scale height.
const vec3 RAYLEIGH_SCATTERING = vec3(6.2e-3, 12.8e-3, 29.4e-3);
const float RAYLEIGH_SCALE_HEIGHT = 8.0;
const vec3 MIE_EXTINCTION = vec3(26e-3, 30e-3, 36e-3);
const float MIE_SCALE_HEIGHT = 1.5;
// Single-scattering albedo: Mie scattering divided by Mie extinction.
const float MIE_ALBEDO = 0.9;
// At the peak of a layer that spans 10 to 40 km. It keeps the zenith blue at dusk.
const vec3 OZONE_ABSORPTION = vec3(1.1e-3, 1.9e-3, 0.1e-3);

struct Medium {
    vec3 rayleigh; // Scattering, per kilometre.
    vec3 mie;
    vec3 extinction;
};

Medium sample_medium(float altitude, float mie_density) {
    vec3 rayleigh = RAYLEIGH_SCATTERING * exp(-altitude / RAYLEIGH_SCALE_HEIGHT);
    vec3 mie = MIE_EXTINCTION * (mie_density * exp(-altitude / MIE_SCALE_HEIGHT));
    vec3 ozone = OZONE_ABSORPTION * max(1.0 - abs(altitude - 25.0) / 15.0, 0.0);
    return Medium(rayleigh, MIE_ALBEDO * mie, rayleigh + mie + ozone);
}

// Henyey-Greenstein phase function with asymmetry `g`, times pi.
float evaluate_henyey_greenstein(float cos_theta, float g) {
    float denominator = 1.0 + g * (g - 2.0 * cos_theta);
    return 0.25 * (1.0 - g * g) / (denominator * sqrt(denominator));
}

// FP32 cannot resolve planet radii 0.5 m apart, so all intersections use this value instead of a radius.
float compute_horizon_distance_squared(float altitude) {
    return altitude * (2.0 * PLANET_RADIUS + altitude);
}

float compute_horizon_cos_zenith(float altitude) {
    return -sqrt(compute_horizon_distance_squared(altitude)) / (PLANET_RADIUS + altitude);
}

float compute_altitude_along_ray(float altitude, float cos_zenith, float ray_distance) {
    float squared = max(compute_horizon_distance_squared(altitude)
                        + ray_distance * (ray_distance + 2.0 * (PLANET_RADIUS + altitude) * cos_zenith), 0.0);
    return squared / (sqrt(squared + PLANET_RADIUS * PLANET_RADIUS) + PLANET_RADIUS);
}

// Distance to the sphere at altitude `top`, from inside it.
float intersect_altitude_shell(float top, float altitude, float cos_zenith) {
    float outward = (PLANET_RADIUS + altitude) * cos_zenith;
    return sqrt(outward * outward
                + max(compute_horizon_distance_squared(top) - compute_horizon_distance_squared(altitude), 0.0))
        - outward;
}

// Distance to the planet's surface. The ray must point below the horizon.
float intersect_planet(float altitude, float cos_zenith) {
    float inward = -(PLANET_RADIUS + altitude) * cos_zenith, squared = compute_horizon_distance_squared(altitude);
    return squared / (inward + sqrt(max(inward * inward - squared, 0.0)));
}

// LUT coordinates are in 0..1. The square roots concentrate texels where radiance changes fastest: at the horizon,
// toward the sun and at low altitude.

float encode_cos_zenith(float cos_zenith, float horizon) {
    return sqrt(clamp((cos_zenith - horizon) / (1.0 - horizon), 0.0, 1.0));
}

float decode_cos_zenith(float coordinate, float horizon) {
    return mix(horizon, 1.0, coordinate * coordinate);
}

float encode_altitude(float altitude) {
    return sqrt(altitude / ATMOSPHERE_HEIGHT);
}

float decode_altitude(float coordinate) {
    return coordinate * coordinate * ATMOSPHERE_HEIGHT;
}

// The sky is symmetric about the sun's azimuth. `sun_azimuth` is the unit XZ direction to the sun.
float encode_azimuth(vec3 direction, vec2 sun_azimuth) {
    return sqrt(max(0.5 - 0.5 * dot(direction.xz, sun_azimuth) * inversesqrt(dot(direction.xz, direction.xz) + 1e-12),
                    0.0));
}

// Returns a direction in LUT space, where the sun's azimuth is +X.
vec3 decode_direction(float coordinate, float cos_zenith) {
    vec2 bearing =
        vec2(1.0 - 2.0 * coordinate * coordinate, 2.0 * coordinate * sqrt(max(1.0 - coordinate * coordinate, 0.0)))
        * sqrt(max(1.0 - cos_zenith * cos_zenith, 0.0));
    return vec3(bearing.x, cos_zenith, bearing.y);
}

// `uv` 0 and 1 map to the centers of the first and last texels.
vec3 sample_lut(sampler2D lut, vec2 uv) {
    vec2 size = vec2(textureSize(lut, 0));
    return textureLod(lut, (uv * (size - 1.0) + 0.5) / size, 0.0).rgb;
}

// Transmittance from `altitude` to the top of the atmosphere.
vec3 sample_transmittance_lut(sampler2D lut, float altitude, float cos_zenith) {
    return sample_lut(lut, vec2(encode_cos_zenith(cos_zenith, compute_horizon_cos_zenith(altitude)),
                                encode_altitude(altitude)));
}

// Transmittance toward the sun, times the fraction of its disc above the horizon.
vec3 sample_sun_transmittance(sampler2D lut, float altitude, float sun_cos_zenith) {
    return sample_transmittance_lut(lut, altitude, sun_cos_zenith)
        * smoothstep(-SUN_RADIUS, SUN_RADIUS, sun_cos_zenith - compute_horizon_cos_zenith(altitude));
}

// Maximum distance of the aerial-perspective LUT, in kilometres.
const float AERIAL_PERSPECTIVE_RANGE = 400.0;

#endif
