//! The blobs of the `model` reversal.

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/rewind");

impl Kernel for Rewind {
    fn threads(&self) -> [u32; 3] {
        [self.slots, 1, 1]
    }

    fn traffic(&self) -> usize {
        3 * USUAL_DOTS * size_of::<Blob>()
    }

    fn run(&self, Slices { scene, blobs, dots, rewound }: Slices) {
        for slot in scene[0].slots().take(self.slots as usize) {
            let (Blob { place, peak, .. }, former) = (blobs[slot], dots[slot].former);
            rewound[slot] = Blob { place, peak: if peak > 0.0 { former.peak } else { 0.0 }, ..former };
        }
    }
}
