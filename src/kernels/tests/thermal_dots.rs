//! The kernels that work on the ring of dots, each on a scene whose answer is known.

use glam::{Vec2, vec2};

use super::thermal_planes::{distance, response};
use super::*;
use crate::kernels::thermal::{admit, agree, align, detect, fit, follow, predict, report, rewind};
use crate::kernels::{Blob, DOT_SLOTS, Dot, LOST, STRANGER, Scene, TRACKED};

/// The shader meets the test by itself too, as a buffer's RMS hides its small fields and its integers.
fn on_both(test: impl Fn(&mut Rig, Grid)) {
    at_sizes([(131, 97)], &test);
    Rig::run_on(&GPU, (131, 97), test);
}

/// Dots in slots that wrap round the ring's end.
struct Dots {
    scene: Buffer<Scene>,
    blobs: Buffer<Blob>,
    dots: Buffer<Dot>,
}

impl Rig {
    fn dots(&mut self, scene: Scene, live: impl IntoIterator<Item = (Blob, Dot)>) -> Dots {
        let (mut blobs, mut dots): (Vec<_>, Vec<_>) = live.into_iter().unzip();
        let scene = Scene { first: DOT_SLOTS - 2, count: blobs.len() as u32, ..scene };
        blobs.resize(DOT_SLOTS as usize, Blob::default());
        dots.resize(DOT_SLOTS as usize, Dot::default());
        blobs.rotate_left(2);
        dots.rotate_left(2);
        Dots { scene: self.upload(&[scene]), blobs: self.upload(&blobs), dots: self.upload(&dots) }
    }

    fn live(&mut self, ring: &Dots) -> (Scene, Vec<(Blob, Dot)>) {
        let (blobs, dots) = (self.recorder.download(&ring.blobs).unwrap(), self.recorder.download(&ring.dots).unwrap());
        let scene = self.recorder.download(&ring.scene).unwrap()[0];
        (scene, scene.slots().map(|slot| (blobs[slot], dots[slot])).collect())
    }

    fn plane(&mut self, grid: Grid, value: impl Fn(i32, i32) -> f32) -> Planes<f32> {
        self.planes(grid, 1, |_, _, x, y| value(x, y))
    }

    /// The response to blobs at half size, with noise of 1.
    fn response(&mut self, half: Grid, blobs: &[Blob]) -> Planes<f32> {
        let halved = self.plane(half, |x, y| heat(&shifted(blobs, Vec2::splat(-0.5)), 2 * x, 2 * y));
        self.planes(half, 1, |random, _, x, y| {
            response(|dx, dy| halved.at(0, x + dx, y + dy)) + random.random_range(-0.316..0.316)
        })
    }
}

fn heat(blobs: &[Blob], x: i32, y: i32) -> f32 {
    blobs.iter().map(|blob| blob.peak * (-0.5 * distance(blob, x, y)).exp()).sum()
}

fn shifted(blobs: &[Blob], by: Vec2) -> Vec<Blob> {
    blobs.iter().map(|&blob| Blob { place: blob.place + by, ..blob }).collect()
}

fn four_blobs() -> [Blob; 4] {
    [(24.3, 21.6), (88.8, 25.1), (56.5, 57.9), (103.2, 70.4)].map(|place| Blob::round(place.into(), 6.0, 200.0))
}

/// A dot that was well seen for some frames.
fn settled(blob: Blob) -> (Blob, Dot) {
    let own = Dot { expected: blob, former: blob, followed: blob.place, standing: TRACKED, ..Dot::default() };
    let own = Dot { place_doubt: 0.01, information: 100.0, gain: 1.0, share: 1.0, contrast: 50.0, ..own };
    (blob, Dot { age: 3.0, looks: 3.0, least_heat: 1e9, clarity: 1e6, ..own })
}

#[track_caller]
fn near(found: Vec2, expected: Vec2, tolerance: f32) {
    assert!(found.distance(expected) <= tolerance, "{found}, not {expected}");
}

#[test]
fn admit_takes_new_round_peaks_and_tracks_those_that_were_aimed_at() {
    on_both(|rig, grid| {
        let (half, blobs) = (grid.shrunk(2), four_blobs());
        let ridge = Blob { variance: vec2(200.0, 3.0), ..Blob::round(vec2(40.0, 85.0), 1.0, 30.0) };
        let (response, detect) =
            (rig.response(half, &[&blobs[..], &[ridge]].concat()).buffer, detect::Detect::new(half));
        let (tiles, level) =
            (&rig.engine.buffer(detect.tiles() as usize).unwrap(), &rig.plane(grid, |_, _| 7.0).buffer);
        rig.run(detect, detect::Buffers { response: &response, tiles });
        // The third aim misses by over three deviations.
        let aim = |(blob, miss): (&Blob, f32)| Blob::round(blob.place + vec2(miss, 0.0), 9.0, 1.0);
        let aims = &rig.upload(&blobs.iter().zip([0.0, 8.5, 9.5]).map(aim).collect::<Vec<_>>());
        // The last blob is already known.
        let ring @ Dots { scene, blobs: slots, dots } = &rig.dots(Scene::default(), [(blobs[3], Dot::default())]);
        rig.run(
            admit::Admit { grid, half, tiles: detect.tiles(), gap: 1.0, aimed: 3 },
            admit::Buffers {
                tiles,
                response: &response,
                frame: level,
                residual: level,
                aims,
                scene,
                blobs: slots,
                dots,
            },
        );
        let (now, live) = rig.live(ring);
        let sizes = rig.recorder.download(tiles).unwrap().into_iter().map(|tile| (tile[3] / 0.158).ln());
        let noise = (sizes.chain([0.3f32.ln()]).sum::<f32>() / (detect.tiles() + 1) as f32).exp();
        near(vec2(now.noise, now.level), vec2(noise, 7.0), 1e-3);
        assert_eq!((now.first, now.count, now.born), (DOT_SLOTS - 2, 4, 3));
        for (((blob, own), truth), standing) in live[1..].iter().zip(blobs).zip([TRACKED, TRACKED, STRANGER]) {
            near(blob.place, truth.place, 0.2);
            near(vec2(blob.peak / truth.peak, blob.variance.x / 6.0), Vec2::ONE, 0.35);
            assert_eq!(own.standing, standing);
        }
    });
}

#[test]
fn align_peaks_at_the_shift_that_the_motion_did_not_predict() {
    on_both(|rig, grid| {
        let (half, motion) = (grid.shrunk(2), vec2(1.5, 2.0));
        let blobs = four_blobs().map(|blob| Blob { place: 2.0 * (0.5 * blob.place).round() + 0.5, ..blob });
        let response = &rig.response(half, &shifted(&blobs, vec2(10.0, -6.0) + 4.0 * motion)).buffer;
        let Dots { scene, blobs, dots } =
            &rig.dots(Scene { shift: motion, noise: 1.0, ..Scene::default() }, blobs.map(settled));
        let scores = &rig.engine.buffer(32 * 32).unwrap();
        rig.run(
            align::Align { grid, half, side: 32, gap: 4.0 },
            align::Buffers { response, scene, blobs, dots, scores },
        );
        let scores = rig.recorder.download(scores).unwrap();
        let best = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap();
        assert_eq!((best % 32, best / 32), (16 + 5, 16 - 3));
        // A perfect match scores a half, less for its distance.
        assert!((scores[best] - 0.5 / (1.0 + 34f32.sqrt() / 50.0)).abs() < 0.03, "{}", scores[best]);
    });
}

#[test]
fn predict_learns_the_material_then_moves_spreads_and_cools_the_dots_that_last() {
    on_both(|rig, grid| {
        // More than a workgroup's threads. Each has gained 1 in variance and lost a fifth of its heat.
        let (blob, own) = settled(Blob::round(vec2(50.0, 40.0), 5.0, 64.0));
        let mut live = vec![(blob, Dot { former: Blob::round(blob.place, 4.0, 100.0), ..own }); 300];
        live[0].1.contrast = 6.0;
        live[1].0.place.x = -7.0;
        live[3].1.least_heat = 600.0;
        let ring @ Dots { scene, blobs, dots } =
            &rig.dots(Scene { shift: vec2(1.0, 0.0), born: 9, ..Scene::default() }, live);
        let bump = |k| 0.5 - 0.001 * vec2((k % 16) as f32, (k / 16) as f32).distance_squared(vec2(10.25, 5.0));
        let scores = &rig.upload(&(0..256).map(bump).collect::<Vec<_>>());
        rig.run(
            predict::Predict { grid, side: 16, gap: 2.0, last_gap: 1.0 },
            predict::Buffers { scores, scene, blobs, dots },
        );

        let ((now, live), learned) = (rig.live(ring), vec2(1.0, 1.25f32.ln()) * 300.0 / 320.0);
        assert_eq!((now.first, now.count, now.born), (0, 298, 0));
        near(vec2(now.spread, now.cooling), learned, 1e-4);
        near(now.shift, vec2(3.25, -3.0), 1e-3);
        let variance = 5.0 + 2.0 * learned.x;
        for (k, (found, own)) in live.into_iter().enumerate() {
            near(found.place, vec2(56.5, 34.0), 2e-3);
            near(vec2(found.variance.y, found.peak), vec2(variance, 320.0 * (-2.0 * learned.y).exp() / variance), 1e-2);
            assert_eq!((own.age, own.looks, own.former.peak), (5.0, 4.0, 64.0));
            assert_eq!(own.standing, if k == 1 { STRANGER } else { TRACKED });
            // Two equal doubts halve, and two frames add to that.
            assert!((own.place_doubt - (0.005 + 0.002 + 8.0 * 0.004 * 0.004 * 20.5625)).abs() < 1e-5);
        }
    });
}

#[test]
fn agree_finds_the_affine_motion_and_the_gain_among_outliers() {
    on_both(|rig, grid| {
        let motion = |place: Vec2| vec2(0.8, -0.5) + (place - vec2(65.0, 48.0)).perp() * 0.5 / 256.0;
        let places = (0..300).map(|k| vec2(6.5 * (k % 20) as f32, 6.5 * (k / 20) as f32));
        let sensed = places.clone().enumerate().map(|(k, place)| {
            let (blob, own) = settled(Blob::round(place, 4.0, 100.0));
            (blob, Dot { offset: motion(place) + if k % 7 == 0 { 3.0 } else { 0.0 }, gain: 0.9, ..own })
        });
        let ring @ Dots { scene, blobs, dots } = &rig.dots(Scene::default(), sensed);
        rig.run(agree::Agree { grid, gap: 2.0 }, agree::Buffers { scene, blobs, dots });
        let (now, live) = rig.live(ring);
        near(now.shift, vec2(0.4, -0.25), 1e-3);
        near(now.per_x, vec2(0.0, 0.25), 0.01);
        near(now.per_y, vec2(-0.25, 0.0), 0.01);
        for ((blob, own), place) in live.into_iter().zip(places) {
            near(blob.place, place + motion(place), 0.01);
            assert!((blob.peak - 90.0).abs() < 0.1 && own.expected.place == blob.place);
        }
    });
}

#[test]
fn fit_converges_on_overlapping_ellipses_over_a_slope_and_sensing_moves_nothing() {
    on_both(|rig, grid| {
        let mut truth = four_blobs();
        truth[0] = Blob { variance: vec2(9.0, 4.0), covariance: 2.5, ..truth[0] };
        truth[3].place = truth[2].place + vec2(8.0, 3.0);
        let frame = rig.plane(grid, |x, y| heat(&truth, x, y) + 30.0 + 0.1 * x as f32);
        let guess = |blob: Blob| Blob::round(blob.place + vec2(0.5, -0.4), 5.0, 170.0);
        let new = |blob| (guess(blob), Dot { expected: guess(blob), place_doubt: 100.0, ..Dot::default() });
        let ring @ Dots { scene, blobs, dots } = &rig.dots(Scene { noise: 1.0, ..Scene::default() }, truth.map(new));
        let mut step = |stage| {
            let model: Vec<_> = rig.live(ring).1.into_iter().map(|(blob, _)| blob).collect();
            let residual = &rig.plane(grid, |x, y| frame.at(0, x, y) - heat(&model, x, y)).buffer;
            rig.run(
                fit::Fit { grid, gap: 1.0, stage, youngest: DOT_SLOTS },
                fit::Buffers { frame: &frame.buffer, residual, scene, blobs, dots },
            );
            rig.live(ring).1
        };
        let (blob, own) = step(fit::SENSE)[1];
        assert_eq!(blob.place, guess(truth[1]).place);
        near(own.offset, vec2(-0.5, 0.4), 0.15);
        let live = (0..8).map(|_| step(fit::FULL)).reduce(|_, last| last).unwrap();
        for ((blob, _), truth) in live.iter().zip(truth) {
            near(blob.place, truth.place, 0.01);
            near(blob.variance, truth.variance, 0.05);
            near(vec2(blob.covariance, blob.peak / 20.0), vec2(truth.covariance, 10.0), 0.05);
        }
        let (alone, crowded) = (live[1].1, live[2].1);
        assert!((alone.contrast / (200.0 * (6.0 * std::f32::consts::PI).sqrt()) - 1.0).abs() < 0.01);
        assert!(alone.share > 0.99 && (crowded.share - 1.0 / (1.0 + (-73.0f32 / 24.0).exp())).abs() < 0.01);
    });
}

#[test]
fn fit_spares_old_dots_but_for_a_sample() {
    on_both(|rig, grid| {
        let (truth, mut live) = (four_blobs(), four_blobs().map(settled));
        // The third has slot 0, and the last is the youngest.
        [0, 2, 3].into_iter().for_each(|k| live[k].1.looks = 20.0);
        let (frame, residual) =
            (&rig.plane(grid, |x, y| heat(&truth, x, y)).buffer, &rig.plane(grid, |_, _| 0.0).buffer);
        let ring @ Dots { scene, blobs, dots } = &rig.dots(Scene { noise: 1.0, ..Scene::default() }, live);
        let kernel = fit::Fit { grid, gap: 1.0, stage: fit::SENSE, youngest: 1 };
        rig.run(kernel, fit::Buffers { frame, residual, scene, blobs, dots });
        let found: Vec<_> = rig.live(ring).1.iter().map(|(_, own)| own.information).collect();
        assert!(found[0] == 0.0 && found[1..].iter().all(|&information| information > 1e3), "{found:?}");
    });
}

#[test]
fn follow_finds_a_shift_whatever_the_offset_and_leaves_lost_dots() {
    on_both(|rig, grid| {
        let (truth, shift) = (four_blobs(), vec2(7.3, -1.6));
        let earlier = &rig.plane(grid, |x, y| heat(&truth, x, y)).buffer;
        let later = &rig.plane(grid, |x, y| heat(&shifted(&truth, shift), x, y) + 40.0).buffer;
        for smallest in [0, 1] {
            // These planes are a pyramid's second level. Either start is 1.3 of its pixels short.
            let mut live = truth.map(settled).map(|(blob, own)| {
                (blob, Dot { followed: 2.0 * blob.place + 0.5, flow: vec2(12.0, 0.0) * (1 - smallest) as f32, ..own })
            });
            live[3].1.standing = LOST;
            let ring @ Dots { scene, blobs, dots } =
                &rig.dots(Scene { shift: vec2(4.0, 0.0), ..Scene::default() }, live);
            let kernel = follow::Follow {
                full: grid,
                grid,
                pitch: 2.0,
                smallest,
                head_start: 3.0 * smallest as f32,
                converged: 1e-4,
            };
            rig.run(kernel, follow::Buffers { earlier, later, scene, blobs, dots });
            let found = rig.live(ring).1;
            found[..3].iter().for_each(|(_, own)| near(own.flow, 2.0 * shift, 0.03));
            assert_eq!(found[3].1.flow, live[3].1.flow);
        }
    });
}

#[test]
fn report_correlates_each_patch_with_its_first_and_ends_lucas_kanade_at_three_quarters() {
    on_both(|rig, grid| {
        let (truth, flow) = (four_blobs(), vec2(2.25, 1.5));
        let mut later = shifted(&truth, flow);
        (later[0].variance, later[1].variance) = (Vec2::splat(9.0), Vec2::splat(0.7));
        let frames = [&truth[..], &later].map(|blobs| rig.plane(grid, |x, y| heat(blobs, x, y) + 0.2 * y as f32));
        let patch = |frame: &Planes<f32>, at: Vec2| {
            let values = around(7).map(|(dx, dy)| frame.sample(0, at.x + dx as f32, at.y + dy as f32));
            let values = nalgebra::DVector::from_vec(values.collect());
            values.add_scalar(-values.mean()).normalize()
        };
        for followed in [0, 1] {
            let patches = &rig.engine.buffer(report::Report::PATCH_WORDS).unwrap();
            let entries = &rig.engine.buffer(report::Report::WORDS).unwrap();
            for (looks, frame) in [0.0, 1.0].into_iter().zip(&frames) {
                let mut live = truth
                    .map(settled)
                    .map(|(blob, own)| (Blob { place: blob.place + looks * flow, ..blob }, Dot { looks, flow, ..own }));
                (live[2].1.information, live[3].1.standing) = (100.0 - 99.0 * looks, STRANGER);
                let Dots { scene, blobs, dots } = &rig.dots(Scene { noise: 2.5, born: 1, ..Scene::default() }, live);
                let buffers = report::Buffers { frame: &frame.buffer, scene, blobs, dots, patches, entries };
                rig.run(report::Report { grid, followed }, buffers);
            }
            let words = rig.recorder.download(entries).unwrap();
            let (now, entries) = report::Report::read(&words);
            assert_eq!((now.noise, now.first, now.count, now.born), (2.5, DOT_SLOTS - 2, 4, 1));
            let entries: Vec<_> = now.slots().map(|slot| entries[slot]).collect();
            for k in 0..2 {
                let zncc = patch(&frames[0], truth[k].place).dot(&patch(&frames[1], later[k].place));
                near(vec2(entries[k][0], entries[k][1]), later[k].place, 1e-4);
                assert!((entries[k][2] - zncc).abs() < 1e-4 && (zncc > 0.75) == (k == 0), "{zncc}");
            }
            let contrasts = [[50.0, 50.0, report::UNSURE], [50.0, report::UNSURE, 50.0]][followed as usize];
            assert_eq!([0, 1, 2].map(|k| entries[k][3]), contrasts);
            assert_eq!(entries[3][3], report::UNTRACKED);
        }
    });
}

#[test]
fn rewind_puts_former_blobs_at_present_places() {
    on_both(|rig, _| {
        let former = Blob { place: Vec2::ZERO, variance: vec2(3.0, 4.0), covariance: 1.0, peak: 300.0 };
        let mut live = four_blobs().map(|blob| (blob, Dot { former, ..Dot::default() }));
        (live[1].0.peak, live[2].1.former) = (0.0, Blob::default());
        let Dots { scene, blobs, dots } = &rig.dots(Scene::default(), live);
        let rewound = rig.engine.buffer(DOT_SLOTS as usize).unwrap();
        rig.run(rewind::Rewind { slots: DOT_SLOTS }, rewind::Buffers { scene, blobs, dots, rewound: &rewound });
        let mut found = rig.recorder.download(&rewound).unwrap();
        found.rotate_right(2);
        assert_eq!([0, 1, 2, 3].map(|k| found[k].peak), [300.0, 0.0, 0.0, 300.0]);
        assert_eq!((found[3].place, found[3].variance, found[3].covariance), (live[3].0.place, former.variance, 1.0));
    });
}
