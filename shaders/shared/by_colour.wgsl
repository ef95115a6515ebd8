// Sorts a mosaic's pixel, and the means of its neighbours, into red, green and blue.

fn is_green(from_red: u32) -> bool {
    return from_red == 1u || from_red == 2u;
}

fn by_colour(from_red: u32, own: f32, along: f32, across: f32, corners: f32) -> vec3f {
    let colours = select(vec3f(own, 0.5 * (along + across), corners), vec3f(along, own, across), is_green(from_red));
    return select(colours, colours.zyx, from_red >= 2u);
}
