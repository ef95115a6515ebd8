// What `motions` says of a keyframe's 4x4 tiles: the planes v and u, the variance of the noise, and the unrest.

const NOISE_PLANE: u32 = 4u;
const UNREST_PLANE: u32 = 5u;

fn about_tile(key: u32, plane: u32, tile: vec2i) -> u32 {
    return in_ring(p.motion_ring, key, plane * p.cells.plane + mirrored(p.cells, tile.x, tile.y));
}

fn motion_of(key: u32, tile: vec2i) -> vec4f {
    let at = about_tile(key, 0u, tile) + vec4u(0u, 1u, 2u, 3u) * p.cells.plane;
    return vec4f(motions[at.x], motions[at.y], motions[at.z], motions[at.w]);
}
