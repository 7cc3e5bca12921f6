// Boxes, one to an instance.

#include "terrain/mesh/cube.glsl"
#include "terrain/mesh/transform.glsl"

struct BlockInstance {
    RigidTransform transform;
    RigidTransform previous;
    vec3 size;
    vec3 albedo;
    float roughness;
    float metallic;
    uint recolored;
};

layout(binding = AUTO, scalar) readonly buffer Blocks { BlockInstance blocks[]; };
