// The grid mesh shared by all heightfields. It has no vertex buffer: positions derive from the vertex index.
#ifndef GRID_GLSL
#define GRID_GLSL

// Along a side.
const uint GRID_VERTICES = 129;
const uint GRID_CELLS = 128;

// Column and row.
uvec2 get_grid_vertex(uint index) {
    return uvec2(index % GRID_VERTICES, index / GRID_VERTICES);
}

// 1 on the edges of the grid's triangles and 0 a pixel away. `pixel` is `fwidth` of (x, y, x + y).
float compute_wireframe_coverage(vec2 cell, vec3 pixel) {
    vec3 edge_distance = abs(fract(vec3(cell, cell.x + cell.y) + 0.5) - 0.5) / max(pixel, 1e-6);
    return 1.0 - min(min(edge_distance.x, edge_distance.y), min(edge_distance.z, 1.0));
}

#endif
