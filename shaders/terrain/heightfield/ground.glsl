// Heightfield uniforms shared by the vertex and fragment stages. Positions are camera-relative.
#ifndef HEIGHTFIELD_GROUND_GLSL
#define HEIGHTFIELD_GROUND_GLSL

// Slopes blend into their parent's from where a texel covers this many times its finest allowed depth, up to twice it.
const float SLOPE_BLEND_START = 1.4;

struct Ground {
    vec4 baked_fade;  // Plane equation of the baked albedo's weight, from 0 to 1.
    ivec3 eye_metres; // From the heightfield's origin. The camera's position is the sum of these two.
    vec3 eye_fraction;
    ivec2 eye_sample;   // A sample near the camera, so that positions are small integers times the spacing,
    vec3 eye_sample_position; // and where that sample would be if its height were zero.
    ivec2 last_sample;
    vec2 spacing;
    vec2 atlas_texel;      // In texture coordinates.
    float metres_per_unit; // Of the heights in the atlas.
    float height_scale;
    float slope_level_depth; // The depth from which full-resolution slopes count as fine enough.
    uint debug_type_id;         // In the weight view.
};

layout(binding = AUTO, scalar) uniform GroundBlock { Ground ground; };

#endif
