// The 2x2 pixels around a point, for bilinear sampling. A point outside the plane moves to its edge.

struct Cell {
    corner: vec2u,
    fraction: vec2f,
    // The top-left, top-right, bottom-left and bottom-right pixels.
    indices: vec4u,
}

fn is_inside(grid: Grid, point: vec2f) -> bool {
    return all(point >= vec2f(-0.5)) && all(point <= last_pixel(grid) + 0.5);
}

fn cell_at(grid: Grid, point: vec2f) -> Cell {
    let inside = clamp(point, vec2f(0.0), last_pixel(grid));
    let corner = vec2u(min(floor(inside), max(last_pixel(grid) - 1.0, vec2f(0.0))));
    let down = select(grid.stride, 0u, grid.height == 1u);
    return Cell(corner, inside - vec2f(corner), corner.y * grid.stride + corner.x + vec4u(0u, 1u, down, down + 1u));
}

fn blend(cell: Cell, pixels: vec4f) -> f32 {
    let column = mix(pixels.xy, pixels.zw, cell.fraction.y);
    return mix(column.x, column.y, cell.fraction.x);
}
