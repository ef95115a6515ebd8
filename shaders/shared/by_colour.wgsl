// Sorts a mosaic's pixel, and the means of its neighbours, into red, green and blue.

fn is_green(from_red: u32) -> bool {
    return from_red == 1u || from_red == 2u;
}

// `near` is the three columns around the pixel.
fn by_colour(from_red: u32, near: mat3x3f) -> vec3f {
    let along = 0.5 * (near[0].y + near[2].y);
    let across = 0.5 * (near[1].x + near[1].z);
    let corners = 0.25 * (near[0].x + near[0].z + near[2].x + near[2].z);
    let colours = select(vec3f(near[1].y, 0.5 * (along + across), corners), vec3f(along, near[1].y, across), is_green(from_red));
    return select(colours, colours.zyx, from_red >= 2u);
}
