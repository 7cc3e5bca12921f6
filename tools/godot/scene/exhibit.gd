# Draws the exhibit off screen, times it and prints one line of JSON.
extends Node

var options := {
	"size": "1280x720", "scale": "1", "msaa": "4", "taa": "1", "lights": "8", "height": "0.9",
	"view": "lit", "eye": "5.4,4.4,8.8", "target": "0,1.5,-5",
	"warmup": "40", "frames": "60", "out": "",
}
var viewport := SubViewport.new()


func _ready() -> void:
	for argument in OS.get_cmdline_user_args():
		var pair := argument.trim_prefix("--").split("=")
		if pair.size() != 2 or not options.has(pair[0]):
			printerr("unknown option ", argument, "; known: ", options)
			get_tree().quit(2)
			return
		options[pair[0]] = pair[1]
	configure_viewport()
	add_gallery()
	add_lights()
	add_exhibit()
	await measure()
	get_tree().quit()


func vector(name_: String) -> Vector3:
	var v: PackedFloat64Array = options[name_].split_floats(",")
	return Vector3(v[0], v[1], v[2])


func configure_viewport() -> void:
	var size: PackedFloat64Array = options.size.split_floats("x")
	viewport.size = Vector2i(int(size[0]), int(size[1]))
	viewport.own_world_3d = true
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	viewport.scaling_3d_scale = float(options.scale)
	viewport.msaa_3d = {"1": 0, "2": 1, "4": 2, "8": 3}[options.msaa]
	viewport.use_taa = options.taa == "1"
	if options.view == "albedo":
		viewport.debug_draw = Viewport.DEBUG_DRAW_UNSHADED
	add_child(viewport)
	var camera := Camera3D.new()
	camera.fov = 35
	camera.near = 0.1
	camera.far = 100
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_COLOR
	camera.environment.background_color = Color(0.05, 0.06, 0.08)
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color(0.6, 0.7, 0.9)
	camera.environment.ambient_light_energy = 0.25
	camera.environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
	viewport.add_child(camera)
	camera.look_at_from_position(vector("eye"), vector("target"))


func add_box(size: Vector3, centre: Vector3, colour: Color, roughness: float, metallic: float) -> void:
	var box := MeshInstance3D.new()
	box.mesh = BoxMesh.new()
	box.mesh.size = size
	box.position = centre
	box.material_override = StandardMaterial3D.new()
	box.material_override.albedo_color = colour
	box.material_override.roughness = roughness
	box.material_override.metallic = metallic
	viewport.add_child(box)


func add_gallery() -> void:
	add_box(Vector3(40, 0.2, 30), Vector3(0, -0.1, 0), Color(0.3, 0.31, 0.33), 0.45, 0)
	add_box(Vector3(40, 12, 0.4), Vector3(0, 6, -9.2), Color(0.42, 0.4, 0.38), 0.85, 0)
	add_box(Vector3(5.7, 0.37, 2.6), Vector3(0, 0.185, -2), Color(0.16, 0.16, 0.17), 0.6, 0)
	for i in 7:
		add_box(Vector3(0.6, 12, 0.6), Vector3(-15 + 4 * i, 6, -8), Color(0.62, 0.6, 0.56), 0.7, 0)


func add_lights() -> void:
	var sun := DirectionalLight3D.new()
	sun.light_color = Color(1, 0.95, 0.86)
	sun.light_energy = 1.6
	sun.shadow_enabled = true
	sun.directional_shadow_max_distance = 40
	viewport.add_child(sun)
	sun.look_at_from_position(Vector3(-0.62, 0.55, 0.56), Vector3.ZERO)
	var count := int(options.lights)
	for i in count:
		var lamp := OmniLight3D.new()
		var turn := i * 2.399963
		var radius := 9.0 * sqrt((i + 0.5) / count)
		lamp.position = Vector3(radius * cos(turn), 0.6 + 1.6 * fmod(0.618034 * i + 0.9, 1.0), -2 + 0.6 * radius * sin(turn))
		lamp.light_color = [Color(1, 0.7, 0.4), Color(0.4, 0.65, 1), Color(1, 0.9, 0.8)][i % 3]
		lamp.omni_range = 4.0 if count <= 8 else 1.5
		lamp.light_energy = 1.0 if count <= 8 else minf(0.5, 32.0 / count)
		lamp.omni_attenuation = 2
		viewport.add_child(lamp)


func height_at(p: Vector2) -> float:
	var a := (p - Vector2(-0.26, 0.15)) * (p - Vector2(-0.26, 0.15))
	var b := (p - Vector2(0.35, -0.32)) * (p - Vector2(0.35, -0.32))
	var hills := 0.8 * exp(-a.dot(Vector2(8, 6))) + 0.6 * exp(-b.dot(Vector2(12, 9)))
	var folds := 0.8 + 0.12 * sin(p.dot(Vector2(18, 9))) + 0.06 * sin(p.dot(Vector2(39, -32)))
	var border := smoothstep(0.64, 0.96, maxf(absf(p.x), absf(p.y)))
	return clampf((0.06 + hills * folds) * (1 - border), 0, 1)


func add_exhibit() -> void:
	var samples := PackedFloat32Array()
	for i in 256 * 256:
		samples.append(height_at((Vector2(i % 256, i >> 8) + Vector2(0.5, 0.5)) / 128 - Vector2.ONE))
	var image := Image.create_from_data(256, 256, false, Image.FORMAT_RF, samples.to_byte_array())
	image.generate_mipmaps()
	var material := ShaderMaterial.new()
	material.shader = load("res://relief.gdshader")
	var parameters := {
		"heights": ImageTexture.create_from_image(image), "lift": float(options.height), "side": 2.8,
		"grass": Color(0.16, 0.25, 0.16), "stone": Color(0.55, 0.48, 0.36),
	}
	for key in parameters:
		material.set_shader_parameter(key, parameters[key])
	var grid := PlaneMesh.new()
	grid.size = Vector2(2.8, 2.8)
	grid.subdivide_width = 127
	grid.subdivide_depth = 127
	for x in [-1.55, 1.55]:
		var relief := MeshInstance3D.new()
		relief.mesh = grid
		relief.material_override = material
		relief.extra_cull_margin = 2
		relief.position = Vector3(x, 0.68, -2)
		viewport.add_child(relief)
		if x > 0:
			relief.set_instance_shader_parameter("tint", Color(0.45, 0.7, 1))
	add_box(Vector3(6.3, 0.28, 3.2), Vector3(0, 0.51, -2), Color(0.1, 0.13, 0.17), 0.28, 0.5)
	for side in [-1, 1]:
		add_box(Vector3(0.035, 0.05, 3.2), Vector3(3.13 * side, 0.67, -2), Color(0.48, 0.32, 0.16), 0.3, 0.75)
		add_box(Vector3(6.3, 0.05, 0.035), Vector3(0, 0.67, -2 + 1.58 * side), Color(0.48, 0.32, 0.16), 0.3, 0.75)


func median(values: Array) -> float:
	values.sort()
	return snappedf(values[values.size() >> 1], 0.001)


func measure() -> void:
	var rid := viewport.get_viewport_rid()
	RenderingServer.viewport_set_measure_render_time(rid, true)
	await RenderingServer.frame_post_draw
	var first_frame_ms := Time.get_ticks_msec()
	for i in int(options.warmup):
		await RenderingServer.frame_post_draw
	var gpu := []
	var cpu := []
	var start := Time.get_ticks_usec()
	for i in int(options.frames):
		await RenderingServer.frame_post_draw
		gpu.append(RenderingServer.viewport_get_measured_render_time_gpu(rid))
		cpu.append(RenderingServer.viewport_get_measured_render_time_cpu(rid))
	var wall_ms := (Time.get_ticks_usec() - start) / 1000.0 / int(options.frames)
	if options.out != "":
		viewport.get_texture().get_image().save_png(options.out)
	print(JSON.stringify({
		"device": RenderingServer.get_video_adapter_name(), "size": options.size, "scale": options.scale,
		"msaa": options.msaa, "taa": options.taa, "lights": options.lights,
		"frame_ms": snappedf(wall_ms, 0.001), "gpu_ms": median(gpu), "cpu_ms": median(cpu),
		"first_frame_ms": first_frame_ms,
		"gpu_memory_mib": RenderingServer.get_rendering_info(RenderingServer.RENDERING_INFO_VIDEO_MEM_USED) >> 20,
	}, "", false))
