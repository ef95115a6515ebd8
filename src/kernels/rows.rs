//! Shares the rows of a kernel's output among threads.

/// The same few rows of several planes.
pub struct Strip<'a, T> {
    pub first: usize,
    pub height: usize,
    pub planes: Vec<std::slice::ChunksMut<'a, T>>,
}

/// Each plane comes with the length of its rows.
pub fn strips<'a, T>(planes: impl IntoIterator<Item = (&'a mut [T], usize)>) -> Vec<Strip<'a, T>> {
    let mut strips: Vec<Strip<T>> = Vec::new();
    for (plane, row) in planes {
        // Several strips for each thread even out threads that are slowed.
        let height = plane.len().div_ceil(row).div_ceil(8 * rayon::current_num_threads()).max(2);
        for (index, rows) in plane.chunks_mut(height * row).enumerate() {
            if index == strips.len() {
                strips.push(Strip { first: index * height, height: rows.len().div_ceil(row), planes: Vec::new() });
            }
            strips[index].planes.push(rows.chunks_mut(row));
        }
    }
    strips
}

/// Runs a body in parallel for each row of some planes, compiled for the CPU's best instruction set.
/// The body gets that set, the row's number, and that row of each plane. Each `let` is scratch that rows share.
/// A "row" may be several rows of pixels, and then the last may be short.
macro_rules! each_row {
    (with_lengths $planes:expr, $(let $scratch:ident = $new:expr,)* |$simd:pat_param, $y:pat_param, $rows:ident| $body:expr) => {{
        use rayon::prelude::*;
        $crate::kernels::rows::strips($planes).into_par_iter().for_each(|mut strip| {
            $(let mut $scratch = $new;)*
            let mut $rows = Vec::with_capacity(strip.planes.len());
            // What is captured by reference must be read again after every store.
            vectorised!(@move $simd => {
                for $y in strip.first..strip.first + strip.height {
                    $rows.clear();
                    $rows.extend(strip.planes.iter_mut().filter_map(Iterator::next));
                    $body
                }
            })
        })
    }};
    ($planes:expr, $row:expr, $($rest:tt)*) => {
        each_row!(with_lengths $planes.into_iter().map(|plane| (plane, $row as usize)), $($rest)*)
    };
}
pub(super) use each_row;
