// Finds the two spikes before a word and the two after it. A thread owns a pixel.
// Plane 0 of `pairs` gets the nearer spike of each side, and plane 1 the further.
//!include scan

struct Neighbours {
    grid: Grid,
    // Starts `behind` words before the word.
    ring: Ring,
    rows: vec2u,
    behind: u32,
    ahead: u32,
    // The first frame that was not searched, counted from the word's start.
    end: i32,
}

@group(0) @binding(0) var<uniform> p: Neighbours;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> pairs: array<u32>;

// Adds the earliest spikes of `bits` to those `found` so far.
fn earliest_two(found: vec2i, bits: u32, start: i32) -> vec2i {
    let own = vec2i(first_spike(bits, NEVER - start), first_spike(bits & (bits - 1u), NEVER - start)) + start;
    return vec2i(min(found.x, own.x), min(min(found.y, own.y), max(found.x, own.x)));
}

// Where spikes are missing, an open interval is as long as its neighbour, or as the silence seen if that is longer.
// `outer` and `edge` count away from the word, and `inner` is the two nearest spikes on the other side.
fn complete(outer: vec2i, edge: i32, inner: vec2i, inner_edge: i32) -> vec2i {
    if outer.x == NEVER {
        let nearest = min(max(2 * inner.x - max(inner.y, inner_edge), edge), NEVER);
        return select(vec2i(nearest, 2 * nearest - inner.x), vec2i(NEVER, 2 * NEVER), inner.x == -NEVER);
    }
    return vec2i(outer.x, select(outer.y, max(2 * outer.x - max(inner.x, inner_edge), edge), outer.y == NEVER));
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    // The search backwards is the search forwards in reversed time, where frame n is 31 - n.
    var after = vec2i(NEVER);
    for (var k = 1u; k <= p.ahead && after.y == NEVER; k++) {
        after = earliest_two(after, words[in_ring(p.ring, p.behind + k, pixel)], 32 * i32(k));
    }
    var before = vec2i(NEVER);
    for (var k = 1u; k <= p.behind && before.y == NEVER; k++) {
        before = earliest_two(before, reverseBits(words[in_ring(p.ring, p.behind - k, pixel)]), 32 * i32(k));
    }
    let word = words[in_ring(p.ring, p.behind, pixel)];
    let forwards = earliest_two(after, word, 0);
    let backwards = earliest_two(before, reverseBits(word), 0);
    let start = 32 * i32(p.behind + 1u);

    let later = complete(after, p.end, select(31 - backwards, vec2i(-NEVER), backwards == vec2i(NEVER)), 31 - start);
    let earlier = 31 - complete(before, start, select(31 - forwards, vec2i(-NEVER), forwards == vec2i(NEVER)), 31 - p.end);
    let packed = (vec2u(earlier) & vec2u(0xffffu)) | (vec2u(later) << vec2u(16u));
    pairs[pixel - p.ring.skipped] = packed.x;
    pairs[pixel - p.ring.skipped + p.ring.plane] = packed.y;
}
