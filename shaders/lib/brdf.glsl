// Burley's diffuse term (2012) plus GGX specular with Hammon's visibility (2017) and Schlick's Fresnel.
#ifndef BRDF_GLSL
#define BRDF_GLSL

const float PI = 3.14159265;

// BRDF inputs that are independent of the light.
struct Brdf {
    vec3 normal;
    vec3 to_eye;
    vec3 diffuse;
    vec3 f0;
    float roughness;
    float n_dot_v;
    float specular_scale; // Factor on the specular lobe.
};

Brdf make_brdf(vec3 normal, vec3 to_eye, vec3 albedo, float roughness, float metallic) {
    // A perfect mirror would make a point light's highlight infinite.
    return Brdf(normal, to_eye, albedo * (1.0 - metallic), mix(vec3(0.04), albedo, metallic), max(roughness, 0.045),
                max(dot(normal, to_eye), 1e-4), 1.0);
}

float compute_schlick_weight(float cosine) {
    float x = 1.0 - cosine;
    return x * x * x * x * x;
}

// Returns pi * BRDF * n_dot_l: the factor from a light's color to outgoing radiance.
vec3 evaluate_brdf(Brdf brdf, vec3 to_light) {
    float n_dot_l = clamp(dot(brdf.normal, to_light), 0.0, 1.0);
    vec3 half_vector = to_light + brdf.to_eye;
    half_vector *= inversesqrt(max(dot(half_vector, half_vector), 1e-12));
    float n_dot_h = clamp(dot(brdf.normal, half_vector), 0.0, 1.0);
    float l_dot_h = clamp(dot(to_light, half_vector), 0.0, 1.0);

    float fd90_minus_one = 2.0 * l_dot_h * l_dot_h * brdf.roughness - 0.5;
    float burley = (1.0 + fd90_minus_one * compute_schlick_weight(brdf.n_dot_v))
        * (1.0 + fd90_minus_one * compute_schlick_weight(n_dot_l));

    float alpha = brdf.roughness * brdf.roughness;
    float ggx_denominator = 1.0 - n_dot_h * n_dot_h + n_dot_h * n_dot_h * alpha * alpha;
    float visibility_denominator = mix(2.0 * n_dot_l * brdf.n_dot_v, n_dot_l + brdf.n_dot_v, alpha);
    float specular =
        0.5 * brdf.specular_scale * alpha * alpha / (ggx_denominator * ggx_denominator * visibility_denominator);
    vec3 fresnel = mix(brdf.f0, vec3(1.0), compute_schlick_weight(l_dot_h));

    return (brdf.diffuse * burley + fresnel * specular) * n_dot_l;
}

#endif
