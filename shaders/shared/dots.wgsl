// Blobs, and the ring of dots.

// Workgroups that share the dots, in kernels where a workgroup takes one at a time.
const DOT_GROUPS: u32 = 1024;
// Pixels in a unit of the scene's motion's coordinates.
const MOTION_UNIT: f32 = 256.0;

// The slot of the scene's dot `k`, counted from the oldest.
fn slot_of(scene: Scene, k: u32) -> u32 {
    return (scene.first + k) % DOT_SLOTS;
}

fn squared(v: vec2f) -> f32 {
    return dot(v, v);
}

// How far a place is inside the image.
fn margin(grid: Grid, place: vec2f) -> f32 {
    let room = min(place, last_pixel(grid) - place);
    return min(room.x, room.y);
}

// The terms that the scene's `shift`, `per_x` and `per_y` multiply.
fn motion_terms(grid: Grid, place: vec2f) -> vec3f {
    return vec3f(1.0, (place - 0.5 * last_pixel(grid)) / MOTION_UNIT);
}

fn motion_at(scene: Scene, grid: Grid, place: vec2f) -> vec2f {
    return mat3x2f(scene.shift, scene.per_x, scene.per_y) * motion_terms(grid, place);
}

// The mean variance.
fn size_of(blob: Blob) -> f32 {
    return 0.5 * (blob.variance.x + blob.variance.y);
}

fn determinant_of(blob: Blob) -> f32 {
    return blob.variance.x * blob.variance.y - blob.covariance * blob.covariance;
}

// The sum of the squares of a blob of this shape with a peak of 1.
fn area_of(blob: Blob) -> f32 {
    return radians(180.0) * sqrt(determinant_of(blob));
}

// What `x * x`, `y * y` and `x * y` count for in a squared distance in standard deviations.
fn precision_of(blob: Blob) -> vec3f {
    return vec3f(blob.variance.yx, -2.0 * blob.covariance) / determinant_of(blob);
}

fn products(v: vec2f) -> vec3f {
    return vec3f(v * v, v.x * v.y);
}

// What `bandpass` gives at the middle of a blob of this size with a peak of 1.
fn response_to(size: f32) -> f32 {
    return size / (size + 2.75) - size / (size + 0.75) * exp(-17.0 / (size + 0.75));
}
