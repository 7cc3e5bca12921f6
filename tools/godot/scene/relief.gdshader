// The exhibit's relief material, in Godot's shading language.
shader_type spatial;
render_mode diffuse_burley, specular_schlick_ggx;

uniform sampler2D heights : filter_linear_mipmap, repeat_disable;
uniform float lift;
uniform float side;
uniform vec3 grass : source_color;
uniform vec3 stone : source_color;
instance uniform vec3 tint : source_color = vec3(1.0);
varying vec2 level_and_steepness;

float at(vec2 uv) { return textureLod(heights, uv, 0.0).r; }

void vertex() {
	vec2 d = 1.0 / vec2(textureSize(heights, 0));
	vec2 fall = vec2(at(UV - vec2(d.x, 0.0)) - at(UV + vec2(d.x, 0.0)),
			at(UV - vec2(0.0, d.y)) - at(UV + vec2(0.0, d.y))) * lift / (2.0 * side * d);
	NORMAL = normalize(vec3(fall.x, 1.0, fall.y));
	level_and_steepness = vec2(at(UV), 1.0 - NORMAL.y);
	VERTEX.y += level_and_steepness.x * lift;
}

void fragment() {
	float level = level_and_steepness.x;
	vec3 soil = mix(grass, stone, smoothstep(0.08, 0.3, level_and_steepness.y));
	vec3 capped = mix(soil, vec3(0.74, 0.76, 0.73), smoothstep(0.7, 0.95, level));
	ALBEDO = tint * capped * (0.94 + 0.06 * sin(115.0 * level + sin(25.0 * UV.x)));
	METALLIC = 0.02;
	ROUGHNESS = 0.78;
}
