// The unit normal of a heightfield whose height has `gradient` along X and Z.
vec3 compute_gradient_normal(vec2 gradient) {
    return normalize(vec3(-gradient.x, 1.0, -gradient.y));
}
