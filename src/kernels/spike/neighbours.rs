//! The spikes either side of a word.

use super::scan::first_spike;
use crate::kernels::prelude::*;

shader!("spike/neighbours");

impl Kernel for Neighbours {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        // At most: the search mostly ends at the next word.
        self.grid.band_bytes(self.rows, self.behind + self.ahead + 3)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::EXACT
    }

    fn run(&self, Slices { words, pairs }: Slices) {
        let Self { grid, ring, rows, .. } = self;
        let (behind, start) = (self.behind as usize, 32 * (self.behind as i32 + 1));
        each_row!(ring.unrolled(2).bands_mut(pairs, grid, 2, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            for x in grid.vectors() {
                let [mut after, mut before] = [[simd.int(NEVER); 2]; 2];
                for k in 1..=self.ahead as usize {
                    after = earliest_two(after, word_at(simd, ring.row(words, grid, behind + k, y), x), 32 * k as i32);
                    if after[1].simd_ne(NEVER).all_true() {
                        break;
                    }
                }
                for k in 1..=behind {
                    let reversed = word_at(simd, ring.row(words, grid, behind - k, y), x).reverse_bits();
                    before = earliest_two(before, reversed, 32 * k as i32);
                    if before[1].simd_ne(NEVER).all_true() {
                        break;
                    }
                }
                let word = word_at(simd, ring.row(words, grid, behind, y), x);
                let later = complete(after, self.end, earliest_two(before, word.reverse_bits(), 0), 31 - start);
                let earlier = complete(before, start, earliest_two(after, word, 0), 31 - self.end);
                for k in 0..2 {
                    store(out[k], x, (((simd.int(31) - earlier[k]) & 0xffff) | (later[k] << 16)).bitcast::<Words<_>>());
                }
            }
        });
    }
}

/// Dark pixels lie together, so the next vectors will want the same words.
#[inline(always)]
fn word_at<S: Simd>(simd: S, row: &[u32], x: usize) -> Words<S> {
    prefetch(row, x + 4 * LANES);
    simd.words(row, x)
}

#[inline(always)]
fn earliest_two<S: Simd>(found: [Ints<S>; 2], bits: Words<S>, start: i32) -> [Ints<S>; 2] {
    let none = bits.simd.int(NEVER - start);
    let own = [first_spike(bits, none) + start, first_spike(bits & (bits - 1), none) + start];
    [found[0].min(own[0]), found[1].min(own[1]).min(found[0].max(own[0]))]
}

/// `opposite` is the two nearest spikes of the other side, in that side's own time.
#[inline(always)]
fn complete<S: Simd>(outer: [Ints<S>; 2], edge: i32, opposite: [Ints<S>; 2], inner_edge: i32) -> [Ints<S>; 2] {
    let simd = outer[0].simd;
    let inner = array!(|k < 2| (simd.int(31) - opposite[k]).max(inner_edge));
    let (silent, never) = (opposite[0].simd_eq(NEVER), simd.int(NEVER));
    let nearest = (inner[0] * 2 - inner[1]).max(edge).min(NEVER);
    let made_up = [silent.select(never, nearest), silent.select(never * 2, nearest * 2 - inner[0])];
    let further = outer[1].simd_eq(NEVER).select((outer[0] * 2 - inner[0]).max(edge), outer[1]);
    let none = outer[0].simd_eq(NEVER);
    [none.select(made_up[0], outer[0]), none.select(made_up[1], further)]
}
