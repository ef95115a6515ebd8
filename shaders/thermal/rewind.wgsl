// The blobs of the `model` reversal: each dot where it is now, as it looked in the frame before. New dots have none.
// A thread owns a dot.
//!include dots

struct Rewind {
    slots: u32,
}

@group(0) @binding(0) var<uniform> p: Rewind;
@group(0) @binding(1) var<storage> scene: array<Scene>;
@group(0) @binding(2) var<storage> blobs: array<Blob>;
@group(0) @binding(3) var<storage> dots: array<Dot>;
@group(0) @binding(4) var<storage, read_write> rewound: array<Blob>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < min(p.slots, scene[0].count) {
        let slot = slot_of(scene[0], id.x);
        let former = dots[slot].former;
        rewound[slot] = Blob(blobs[slot].place, former.variance, former.covariance, select(0.0, former.peak, blobs[slot].peak > 0.0));
    }
}
