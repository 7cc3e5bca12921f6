// One ray marching step through the atmosphere, shared by the LUT passes. The sun's azimuth is +X.

#include "lib/atmosphere.glsl"

layout(binding = AUTO) uniform sampler2D transmittance;

struct Ray {
    float altitude; // Of the ray origin.
    vec3 direction;
    vec3 to_sun;
};

struct MarchStep {
    Medium medium;
    float altitude;
    float sun_cos_zenith; // Varies along the ray with the planet's curvature.
    vec3 sunlight;
    vec3 throughput;               // The step's transmittance.
    vec3 integrated_transmittance; // Integral of transmittance over the step, in kilometres.
};

MarchStep evaluate_march_step(Ray ray, float from, float to, float haze) {
    float middle = 0.5 * (from + to), altitude = compute_altitude_along_ray(ray.altitude, ray.direction.y, middle);
    vec3 position = vec3(0.0, PLANET_RADIUS + ray.altitude, 0.0) + middle * ray.direction;
    float sun_cos_zenith = dot(position, ray.to_sun) / (PLANET_RADIUS + altitude);
    Medium medium = sample_medium(altitude, haze);
    vec3 optical_depth = medium.extinction * (to - from), throughput = exp(-optical_depth);
    // At small optical depth, 1 - exp(-x) suffers catastrophic cancellation.
    vec3 integrated_transmittance =
        mix((1.0 - throughput) / medium.extinction, vec3(to - from), lessThan(optical_depth, vec3(1e-3)));
    return MarchStep(medium, altitude, sun_cos_zenith, sample_sun_transmittance(transmittance, altitude,
            sun_cos_zenith), throughput, integrated_transmittance);
}

bool intersects_planet(Ray ray) {
    return ray.direction.y < compute_horizon_cos_zenith(ray.altitude);
}

float compute_ray_length(Ray ray) {
    return intersects_planet(ray) ? intersect_planet(ray.altitude, ray.direction.y)
        : intersect_altitude_shell(ATMOSPHERE_HEIGHT, ray.altitude, ray.direction.y);
}

// Start of step `index` of `count`, as a fraction of the ray. Quadratic spacing favors the near range.
float get_step_start(int index, int count) {
    return float(index * index) / float(count * count);
}

vec3 make_sun_direction(float cos_zenith) {
    return vec3(sqrt(max(1.0 - cos_zenith * cos_zenith, 0.0)), cos_zenith, 0.0);
}
