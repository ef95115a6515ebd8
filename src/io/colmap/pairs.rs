//! Which images are matched with which.
//!
//! All pairs would cost the square of a track's length. COLMAP follows chains of matches, so a few will do: image n is
//! matched with those 1, 2, 4, ... 64 before it, and 2^k before it wherever 2^k divides n. The second kind gives a slow
//! camera its wide baselines, and adds under one pair to each 64 images.

use std::collections::{BTreeMap, HashMap};

/// A keypoint of the earlier image, and one of the later.
pub type Match = [u32; 2];

/// Every image is matched this far back.
const NEAR: u32 = 64;
/// A track that has been missing for this many images may be forgotten, so that memory doesn't grow.
const PATIENCE: u32 = 1024;

#[derive(Default)]
pub struct Pairs {
    /// The images that will be matched again, with each track's keypoint.
    waiting: BTreeMap<u32, HashMap<u64, u32>>,
    /// Each track's latest image and keypoint.
    latest: HashMap<u64, (u32, u32)>,
}

/// The widest gap over which an image is matched, back or forth.
fn reach(image: u32) -> u32 {
    NEAR.max(1 << image.trailing_zeros().min(31))
}

impl Pairs {
    /// Takes the next image, with a track for each of its keypoints, and gives its matches with earlier images.
    pub fn add(&mut self, image: u32, tracks: &[u64]) -> BTreeMap<u32, Vec<Match>> {
        let is_partner = |earlier: u32| (image - earlier).is_power_of_two() && image - earlier <= reach(image);
        let partners: Vec<_> = self.waiting.iter().filter(|&(&earlier, _)| is_partner(earlier)).collect();
        let mut matches: BTreeMap<u32, Vec<Match>> = BTreeMap::new();
        for (&track, keypoint) in tracks.iter().zip(0..) {
            let regular = partners.iter().filter_map(|&(&earlier, keypoints)| Some((earlier, *keypoints.get(&track)?)));
            // A track that comes back is joined to where it left off.
            let bridge = self.latest.insert(track, (image, keypoint)).filter(|&(earlier, _)| !is_partner(earlier));
            for (earlier, other) in regular.chain(bridge) {
                matches.entry(earlier).or_default().push([other, keypoint]);
            }
        }
        self.waiting.insert(image, tracks.iter().copied().zip(0..).collect());
        self.waiting.retain(|&earlier, _| image - earlier < reach(earlier));
        if image.is_multiple_of(PATIENCE) {
            self.latest.retain(|_, &mut (earlier, _)| image - earlier < PATIENCE);
        }
        matches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_track_is_spanned_with_few_pairs_and_little_memory() {
        let (mut pairs, mut count) = (Pairs::default(), 0);
        for image in 0..=8192 {
            let matches = pairs.add(image, &[u64::from(image) + 1, 0]);
            assert!(matches.values().all(|matches| matches == &[[1, 1]]));
            assert!(pairs.waiting.len() <= 64 + 8 && pairs.latest.len() <= 2049);
            count += matches.len();
            if image == 8192 {
                assert!(matches.keys().rev().map(|earlier| image - earlier).eq((0..=13).map(|power| 1 << power)));
            }
        }
        assert_eq!(count, 7 * 8193);
    }

    #[test]
    fn a_track_that_comes_back_is_joined_once_to_where_it_left_off() {
        for gap in [2, 3, 64, 100, 128, 1000] {
            let mut pairs = Pairs::default();
            pairs.add(0, &[5, 9]);
            (1..gap).for_each(|image| assert!(pairs.add(image, &[]).is_empty()));
            assert_eq!(pairs.add(gap, &[9, 7]), [(0, vec![[1, 0]])].into(), "{gap}");
        }
    }
}
