// The 15x15 patch about a place, for a workgroup whose threads each own a pixel of it.

const GROUP: u32 = 256;
const WINDOW: u32 = 15;

fn in_window(thread: u32) -> f32 {
    return f32(thread % 16u < WINDOW && thread / 16u < WINDOW);
}

// The pixels and weights of a thread's bilinear sample.
struct Taps {
    indices: vec4u,
    weights: vec4f,
}

fn window_taps(grid: Grid, place: vec2f, thread: u32) -> Taps {
    let near = clamp(place, vec2f(-2.0), last_pixel(grid) + 2.0);
    let f = fract(near);
    let x = i32(floor(near.x)) + i32(thread % 16u) - i32(WINDOW / 2u);
    let y = i32(floor(near.y)) + i32(thread / 16u) - i32(WINDOW / 2u);
    let indices = vec4u(mirrored(grid, x, y), mirrored(grid, x + 1, y), mirrored(grid, x, y + 1), mirrored(grid, x + 1, y + 1));
    return Taps(indices, in_window(thread) * vec4f(1.0 - f.x, f.x, 1.0 - f.x, f.x) * vec4f(1.0 - f.y, 1.0 - f.y, f.y, f.y));
}
