// Geometry and color of one grass blade. The constants are empirical. The includer has included lib/noise.glsl and
// triplanar.glsl.

struct Tuft {
    vec3 root; // Relative to the camera.
    float height;
    float flowers;
    float distance_fade; // Toward 0, blades shrink and blend to the ground's material, which hides the draw distance.
    vec2 random;
};

struct Blade {
    vec3 root;
    vec3 fold;
    vec3 tip;
    vec3 side; // From the fold to its right corner.
    vec3 facing;
    vec3 albedo;
    vec4 shades; // Factors on the light at its corners.
};

vec4 generate_random4(uint seed) {
    return unpackUnorm4x8(compute_hash(seed));
}

// Replaces `blade` with a camera-facing billboard of the flower head.
void make_flower(inout Blade blade, float distance_fade, bool is_white) {
    blade.fold = blade.tip;
    blade.side *= mix(1.9, 0.8, smoothstep(3.0, 14.0, length(blade.tip))) * distance_fade;
    vec3 up = 0.8 * cross(normalize(blade.fold), blade.side);
    blade.root = blade.fold - up;
    blade.tip = blade.fold + up;
    blade.albedo = is_white ? vec3(0.62, 0.62, 0.56) : vec3(0.62, 0.45, 0.02);
    blade.shades = vec4(1.0);
}

// Blades spread radially from `tuft` and bend, biased by the wind direction. 2.5% are dry stalks.
Blade build_blade(Tuft tuft, TerrainPoint point, MaterialSample ground, float width, uint seed) {
    vec4 shape_random = generate_random4(seed), color_random = generate_random4(seed + 1u);
    bool is_stalk = color_random.w > 0.975;
    float height = tuft.height * tuft.distance_fade * (1.0 + 0.3 * point.micro_noise.y)
        * mix(0.55, 1.45, tuft.random.x * tuft.random.x);
    height *= is_stalk ? 1.7 : mix(0.5, 1.15, shape_random.z);
    width *= is_stalk ? 0.5 : mix(0.7, 1.3, color_random.z);
    vec3 outward = vec3(cos(6.2831853 * shape_random.x), 0.0, sin(6.2831853 * shape_random.x));
    vec3 lean = (is_stalk ? 0.25 : 0.85) * shape_random.y * outward
        + vec3(0.12 + 0.2 * point.micro_noise.x, 0.0, 0.5 * point.micro_noise.z);

    Blade blade;
    blade.root = tuft.root + 0.08 * shape_random.w * (outward - dot(outward, point.normal) * point.normal);
    blade.fold = blade.root + 0.55 * height * normalize(vec3(0.0, 1.0, 0.0) + 0.5 * lean);
    blade.tip = blade.fold + 0.55 * height * normalize(vec3(0.0, 1.0 - 0.6 * shape_random.y, 0.0) + 1.5 * lean);
    blade.side = height > 0.0 ? 0.5 * width * normalize(cross(blade.root, blade.tip - blade.root) + 1e-9) : vec3(0.0);
    blade.facing = mix(ground.normal, point.normal + 0.45 * outward, 0.85 * tuft.distance_fade);

    vec3 hue = mix(vec3(0.86, 1.02, 0.9), vec3(1.25, 1.02, 1.0), color_random.y * color_random.y);
    vec3 blade_albedo = ground.albedo * hue * exp2(0.6 * (color_random.x - 0.5) + 0.45 * (tuft.random.y - 0.5));
    blade.albedo = mix(ground.albedo, is_stalk ? mix(ground.albedo, vec3(0.34, 0.28, 0.14), 0.6) : blade_albedo,
                       tuft.distance_fade);
    // Ambient occlusion darkens the root.
    blade.shades = mix(vec4(0.92), vec4(1.05, 0.2, 0.85, 1.5), tuft.distance_fade);

    // Flower patches cover about a third of the ground.
    float flower_density = smoothstep(-0.1, 0.7, 0.7 * point.micro_noise.x + 0.5 * point.meso_noise.y);
    if (hash_to_unit(compute_hash(seed + 2u)) < 3.0 * flower_density * tuft.flowers) {
        make_flower(blade, tuft.distance_fade, point.micro_noise.y + 0.6 * color_random.y > 0.35);
    }
    return blade;
}
