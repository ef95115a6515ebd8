// Bilinear interpolation of the colours that a pixel of `mosaic` lacks.
//!include by_colour

fn bilinear_fill(plane: u32, x: i32, y: i32) -> vec3f {
    let left = mirror(x - 1, p.grid.width);
    let middle = mirror(x, p.grid.width);
    let right = mirror(x + 1, p.grid.width);
    let above = plane + mirror(y - 1, p.grid.height) * p.grid.stride;
    let row = plane + u32(y) * p.grid.stride;
    let below = plane + mirror(y + 1, p.grid.height) * p.grid.stride;

    let own = mosaic[row + middle];
    let along = 0.5 * (mosaic[row + left] + mosaic[row + right]);
    let across = 0.5 * (mosaic[above + middle] + mosaic[below + middle]);
    let corners = 0.25 * (mosaic[above + left] + mosaic[below + left] + mosaic[above + right] + mosaic[below + right]);
    return by_colour(site(u32(x), u32(y)) ^ p.red, own, along, across, corners);
}
