// Bilinear samples of `second`, the image that a flow points into.
//!include cell

fn sample_second(point: vec2f) -> f32 {
    let cell = cell_at(p.grid, point);
    let at = cell.indices;
    return blend(cell, vec4f(second[at.x], second[at.y], second[at.z], second[at.w]));
}
