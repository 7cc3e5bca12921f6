// What both stages of the relief's forward pass read.

struct ReliefMaterialUniform {
    vec3 low_color;
    vec3 rock_color;
    float roughness;
    float height_scale;
};

// Shared between meshes.
layout(binding = AUTO, scalar) uniform Material { ReliefMaterialUniform material; };

// Per mesh.
layout(push_constant, scalar) uniform Params {
    vec3 tint;
    RigidTransform transform;
    vec2 size;
    uint cells;
} params;
