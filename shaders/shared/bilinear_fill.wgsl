// Bilinear interpolation of the colours that a pixel of `mosaic` lacks.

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

    let from_red = site(u32(x), u32(y)) ^ p.red;
    let is_green = from_red == 1u || from_red == 2u;
    let colours = select(vec3f(own, 0.5 * (along + across), corners), vec3f(along, own, across), is_green);
    return select(colours, colours.zyx, from_red >= 2u);
}
