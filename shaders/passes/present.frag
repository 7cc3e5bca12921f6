#version 460

layout(binding = AUTO) uniform sampler2D output_image; // Already sRGB-encoded.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    color = textureLod(output_image, uv, 0.0);
}
