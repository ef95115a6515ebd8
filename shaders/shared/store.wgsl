// Tone mapping into `images`, four pixels at a time so that every store is a whole word.

fn tone(rates: vec4f, gain: f32) -> vec4u {
    let white = select(65535.0, 255.0, p.display.sample_bytes == 1u);
    return vec4u(pow(clamp(rates * gain, vec4f(1e-30), vec4f(1.0)), vec4f(p.display.power)) * white + 0.5);
}

fn to_samples(rates: vec4f, gain: f32) -> vec4u {
    if p.display.sample_bytes == 4u {
        return bitcast<vec4u>(rates);
    }
    return tone(rates, gain);
}

// Stores the `group`th four samples of a row.
fn store_samples(row: u32, group: u32, samples: vec4u) {
    let at = row + group * p.display.sample_bytes;
    if p.display.sample_bytes == 1u {
        images[at] = samples.x | (samples.y << 8u) | (samples.z << 16u) | (samples.w << 24u);
    } else if p.display.sample_bytes == 2u {
        images[at] = samples.x | (samples.y << 16u);
        images[at + 1u] = samples.z | (samples.w << 16u);
    } else {
        images[at] = samples.x;
        images[at + 1u] = samples.y;
        images[at + 2u] = samples.z;
        images[at + 3u] = samples.w;
    }
}

// `place` is the quad's number along its row, the row, and the image.
fn store_grey(place: vec3u, grey: vec4f) {
    store_samples(place.z * p.display.image + place.y * p.display.row, place.x, to_samples(grey, p.display.gains.y));
}

fn store_colour(place: vec3u, red: vec4f, green: vec4f, blue: vec4f) {
    let row = place.z * p.display.image + place.y * p.display.row;
    let r = to_samples(red, p.display.gains.x);
    let g = to_samples(green, p.display.gains.y);
    let b = to_samples(blue, p.display.gains.z);
    store_samples(row, 3u * place.x, vec4u(r.x, g.x, b.x, r.y));
    store_samples(row, 3u * place.x + 1u, vec4u(g.y, b.y, r.z, g.z));
    store_samples(row, 3u * place.x + 2u, vec4u(b.z, r.w, g.w, b.w));
}
