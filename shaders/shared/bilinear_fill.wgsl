// Bilinear interpolation of the colours that a pixel of `mosaic` lacks.
//!include by_colour

fn mosaic_column(rows: vec3u, x: i32) -> vec3f {
    let at = rows + mirror(x, p.grid.width);
    return vec3f(mosaic[at.x], mosaic[at.y], mosaic[at.z]);
}

fn bilinear_fill(plane: u32, x: i32, y: i32) -> vec3f {
    let rows = plane + vec3u(mirror(y - 1, p.grid.height), u32(y), mirror(y + 1, p.grid.height)) * p.grid.stride;
    let near = mat3x3f(mosaic_column(rows, x - 1), mosaic_column(rows, x), mosaic_column(rows, x + 1));
    return by_colour(site(u32(x), u32(y)) ^ p.red, near);
}
