// 4x4 pixels that one thread owns, and warping them by one shift from the packed planes in `pictures`.
//!include about_tile
//!include packed
//!include patch

struct Colours {
    red: mat4x4f,
    green: mat4x4f,
    blue: mat4x4f,
}

// No tile moves further than this, so that a band of rows needs only a fixed margin.
const MAX_SHIFT: f32 = 90.0;

fn luma(colours: Colours) -> mat4x4f {
    return (colours.red + colours.green + colours.blue) * (1.0 / 3.0);
}

fn blend(start: Colours, goal: Colours, share: mat4x4f) -> Colours {
    return Colours(
        start.red + times(goal.red - start.red, share),
        start.green + times(goal.green - start.green, share),
        start.blue + times(goal.blue - start.blue, share),
    );
}

// Grey comes out in all three colours.
fn to_rates(fields: Colours, channels: u32) -> Colours {
    if channels == 1u {
        return Colours(fields.red, fields.red, fields.red);
    }
    let black = flat(BLACK / SPAN);
    return Colours(fields.red * (1.0 / SPAN) - black, fields.green * (1.0 / SPAN) - black, fields.blue * (1.0 / SPAN) - black);
}

// Motion is measured on half-size views.
fn shift_at(motion: vec4f, time: f32) -> vec2f {
    return clamp(2.0 * (motion.xy * time + motion.zw * abs(time)), vec2f(-MAX_SHIFT), vec2f(MAX_SHIFT));
}

const CRISPNESS: f32 = 0.1;

// Catmull-Rom, made crisper to pay for the blur between pixels.
fn cubic_weights(f: f32) -> vec4f {
    let g = 1.0 - f;
    return f * g * (vec4f(-0.5 * g, 1.0 - 1.5 * f, 1.0 - 1.5 * g, -0.5 * f) + CRISPNESS * vec4f(-1.0, 1.0, 1.0, -1.0)) + vec4f(0.0, g, f, 0.0);
}

fn along_row(left: vec4f, right: vec3f, weights: vec4f) -> vec4f {
    return left * weights.x + vec4f(left.yzw, right.x) * weights.y + vec4f(left.zw, right.xy) * weights.z + vec4f(left.w, right) * weights.w;
}

// Four pixels of a row, filtered along it: a column for each colour.
fn filtered_row(start: u32, left: vec4u, right: vec4u, weights: vec4f, channels: u32) -> mat3x4f {
    let a = transpose(mat4x3f(
        fields(pictures[start + left.x], channels),
        fields(pictures[start + left.y], channels),
        fields(pictures[start + left.z], channels),
        fields(pictures[start + left.w], channels),
    ));
    let b = transpose(mat3x3f(
        fields(pictures[start + right.x], channels),
        fields(pictures[start + right.y], channels),
        fields(pictures[start + right.z], channels),
    ));
    return mat3x4f(along_row(a[0], b[0], weights), along_row(a[1], b[1], weights), along_row(a[2], b[2], weights));
}

fn from_rows(a: mat3x4f, b: mat3x4f, c: mat3x4f, d: mat3x4f) -> Colours {
    return Colours(mat4x4f(a[0], b[0], c[0], d[0]), mat4x4f(a[1], b[1], c[1], d[1]), mat4x4f(a[2], b[2], c[2], d[2]));
}

// The tile at `origin` + `shift` in the plane that starts at `plane`.
fn cubic(plane: u32, origin: vec2i, shift: vec2f, channels: u32) -> Colours {
    let corner = origin + vec2i(floor(shift)) - 1;
    let along = cubic_weights(shift.x - floor(shift.x));
    let w = cubic_weights(shift.y - floor(shift.y));
    let left = columns_from(corner.x);
    let right = columns_from(corner.x + 4);
    // Written out, so that no compiler keeps the rows in memory.
    let r0 = filtered_row(plane + row_start(corner.y), left, right, along, channels);
    let r1 = filtered_row(plane + row_start(corner.y + 1), left, right, along, channels);
    let r2 = filtered_row(plane + row_start(corner.y + 2), left, right, along, channels);
    let r3 = filtered_row(plane + row_start(corner.y + 3), left, right, along, channels);
    let r4 = filtered_row(plane + row_start(corner.y + 4), left, right, along, channels);
    let r5 = filtered_row(plane + row_start(corner.y + 5), left, right, along, channels);
    let r6 = filtered_row(plane + row_start(corner.y + 6), left, right, along, channels);
    return to_rates(from_rows(
        r0 * w.x + r1 * w.y + r2 * w.z + r3 * w.w,
        r1 * w.x + r2 * w.y + r3 * w.z + r4 * w.w,
        r2 * w.x + r3 * w.y + r4 * w.z + r5 * w.w,
        r3 * w.x + r4 * w.y + r5 * w.z + r6 * w.w,
    ), channels);
}

// 1 for each pixel of that tile that comes from within the plane, and nearly 0 for the others.
fn presence(origin: vec2i, shift: vec2f) -> mat4x4f {
    let corner = origin + vec2i(floor(shift + 0.5));
    let columns = select(vec4f(1e-3), vec4f(1.0), vec4u(corner.x + vec4i(0, 1, 2, 3)) < vec4u(p.grid.width));
    let rows = select(vec4f(1e-3), vec4f(1.0), vec4u(corner.y + vec4i(0, 1, 2, 3)) < vec4u(p.grid.height));
    return mat4x4f(min(columns, rows.xxxx), min(columns, rows.yyyy), min(columns, rows.zzzz), min(columns, rows.wwww));
}
