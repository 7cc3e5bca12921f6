#version 460
#extension GL_EXT_scalar_block_layout : require

#include "view.glsl"
#include "terrain/mesh/instances.glsl"

layout(location = 0) centroid out vec3 position;
layout(location = 1) flat out vec4 normal_and_metallic;
layout(location = 2) flat out vec4 albedo_and_roughness;

void main() {
    BlockInstance block = blocks[gl_InstanceIndex];
    vec4 world = transform_point(block.transform, get_cube_corner() * block.size);

    position = world.xyz;
    normal_and_metallic = vec4(rotate_vector(block.transform, get_cube_normal()), block.metallic);
    albedo_and_roughness = vec4(block.albedo, block.roughness);
    gl_Position = camera.clip_from_world * world;
}
