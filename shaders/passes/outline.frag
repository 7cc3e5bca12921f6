#version 460

layout(location = 0) out vec4 color;

void main() {
    color = vec4(1.0, 0.75, 0.0, 1.0);
}
