// Arithmetic on 4x4 pixels, held in a matrix whose columns are their rows.

fn flat(value: f32) -> mat4x4f {
    return mat4x4f(vec4f(value), vec4f(value), vec4f(value), vec4f(value));
}

fn times(a: mat4x4f, b: mat4x4f) -> mat4x4f {
    return mat4x4f(a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]);
}

fn over(a: mat4x4f, b: mat4x4f) -> mat4x4f {
    return mat4x4f(a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]);
}

fn mean(tile: mat4x4f) -> f32 {
    return dot(tile[0] + tile[1] + tile[2] + tile[3], vec4f(1.0 / 16.0));
}

// Pixels beyond an edge repeat it.
fn columns_from(x: i32) -> vec4u {
    return vec4u(clamp(x + vec4i(0, 1, 2, 3), vec4i(0), vec4i(i32(p.grid.width) - 1)));
}

fn row_start(y: i32) -> u32 {
    return u32(clamp(y, 0, i32(p.grid.height) - 1)) * p.grid.stride;
}
