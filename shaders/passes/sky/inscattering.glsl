// In-scattering along a ray, for a sun of energy 1.

#include "passes/sky/march.glsl"

layout(binding = AUTO) uniform sampler2D scattering;

// Isotropic approximation of moonlight and airglow, so that the night sky is not black.
const vec3 NIGHT_LIGHT = vec3(1.5e-3, 1.3e-3, 1.1e-3);

// Integrates the segment `from`..`to` of `ray` into `light`. `throughput` is the accumulated transmittance.
void integrate_inscattering(Ray ray, float from, float to, float haze, inout vec3 light, inout vec3 throughput) {
    float cosine = dot(ray.direction, ray.to_sun);
    float rayleigh_phase = 0.1875 * (1.0 + cosine * cosine);
    // Mie phase function: a broad lobe, plus a narrow one for the aureole.
    float mie_phase = mix(evaluate_henyey_greenstein(cosine, 0.55), evaluate_henyey_greenstein(cosine, 0.88), 0.25);

    MarchStep segment = evaluate_march_step(ray, from, to, haze);
    vec2 uv = vec2(0.5 + 0.5 * sign(segment.sun_cos_zenith) * sqrt(abs(segment.sun_cos_zenith)),
                   encode_altitude(segment.altitude));
    vec3 diffuse = sample_lut(scattering, uv) + NIGHT_LIGHT;
    light += throughput * segment.integrated_transmittance
        * (segment.medium.rayleigh * (segment.sunlight * rayleigh_phase + diffuse)
           + segment.medium.mie * (segment.sunlight * mie_phase + diffuse));
    throughput *= segment.throughput;
}
