//! The heat on the surface, as Gaussian blobs in the image. Under the heat equation a Gaussian stays one, and its
//! variance grows steadily.

use std::f64::consts::PI;

use nalgebra::{Isometry3, Point3, Vector2};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::bolometer::{Blob, COUNTS_PER_KELVIN, FAINTEST, LAG};
use super::world::World;
use super::{Chance, ThermalScene};
use crate::thermal::{Aim, EVEN_STEPS, Sighting};

/// The beam's variance, in square pixels.
const BEAM: f64 = 4.0;
/// The surface moves under the beam, so a dot is a short stroke. It is drawn as touches at these shares of its dwell.
const STROKE: [f64; 3] = [-1.0 / 3.0, 0.0, 1.0 / 3.0];
/// A pixel remembers the past with weights that fall exponentially. Each span between these delays is drawn once.
const MEMORY: [f64; 4] = [0.0, 0.7 * LAG, 2.0 * LAG, 30.0 * LAG];
/// The signal-to-noise ratio of a matched filter at which a dot counts as seen.
const DETECTABLE: f64 = 3.0;
/// The least depth at which a point is drawn. Far from the view, the surface can pass behind the camera.
const NEAREST: f64 = 0.1;
/// The side of the squares that hold one patch of texture each, in pixels at 1 m.
const TEXTURE_CELL: f64 = 24.0;

/// A row of the log. The places follow the R2 sequence, which keeps each far from the last few.
pub(super) fn aim(scene: &ThermalScene, row: u64) -> Aim {
    let (mut start, mut jitter) = (Chance::Pattern.generator(scene.seed, 0), Chance::Aim.generator(scene.seed, row));
    let sides = [scene.size.width, scene.size.height];
    let place = [0, 1].map(|axis| {
        // Without the jitter, the dots would fall into lines at some speeds.
        let share = (start.random::<f64>() + EVEN_STEPS[axis] * row as f64 + 0.04 * jitter.random::<f64>()).fract();
        (f64::from(sides[axis] - 1) * (0.5 + (share - 0.5) * scene.field)) as f32
    });
    Aim { time: (row as f64 + 0.5) / f64::from(scene.dots_per_frame), place }
}

pub(super) struct Dot {
    row: u64,
    /// Its peak in kelvin, times its variance: what spreading conserves.
    heat: f64,
    /// Each touch's time and place.
    touches: [(f64, Point3<f64>); STROKE.len()],
}

impl Dot {
    pub fn new(scene: &ThermalScene, world: &World, row: u64) -> Self {
        let (Aim { time, place }, mut random) = (aim(scene, row), Chance::Dot.generator(scene.seed, row));
        let landed = place.map(|logged| f64::from(logged) + scene.aim_error * random.sample::<f64, _>(StandardNormal));
        let touches = STROKE.map(|share| {
            let time = time + share / f64::from(scene.dots_per_frame);
            (time, world.seen_at(&world.pose(time), landed.into()))
        });
        let absorbed = random.random_range(0.7..1.3);
        Self { row, heat: scene.material.thermals().rise * scene.power * absorbed * BEAM, touches }
    }
}

/// The surface as one frame sees it.
pub(super) struct Glimpse<'a> {
    scene: &'a ThermalScene,
    world: &'a World,
    frame: u64,
    /// Now, and two lags ago. Motion taken as straight between those has the right mean, even as it curves.
    poses: [Isometry3<f64>; 2],
}

impl<'a> Glimpse<'a> {
    pub fn new(scene: &'a ThermalScene, world: &'a World, frame: u64) -> Self {
        Self { scene, world, frame, poses: [0.0, 2.0 * LAG].map(|delay| world.pose(frame as f64 - delay)) }
    }

    /// A dot's peak in kelvin at an age, and its variance in square pixels at 1 m.
    fn aged(&self, dot: &Dot, age: f64) -> (f64, f64) {
        let thermals = self.scene.material.thermals();
        let variance = BEAM + thermals.spread * age;
        (dot.heat / variance * (-age / thermals.cooling).exp(), variance)
    }

    /// Whether a dot can still show, if only by the sensor's lag.
    pub fn is_warm(&self, dot: &Dot) -> bool {
        let age = self.frame as f64 - dot.touches[1].0;
        self.aged(dot, (age - 1.0).max(0.0)).0 > 5.0 * FAINTEST
    }

    /// Adds a dot's blobs, and gives its sighting if it can be seen.
    pub fn draw(&self, dot: &Dot, blobs: &mut Vec<Blob>) -> Option<Sighting> {
        let first = blobs.len();
        for (time, point) in &dot.touches {
            let [(now, depth), (before, _)] = self.poses.each_ref().map(|pose| self.world.view(pose, point));
            if depth < NEAREST {
                return None;
            }
            let age = self.frame as f64 - time;
            for span in MEMORY.windows(2).filter(|span| span[0] < age) {
                let (weight, delay) = remembered(span[0], span[1].min(age));
                let (peak, variance) = self.aged(dot, age - delay);
                let (peak, variance) = (peak * weight / STROKE.len() as f64, variance / (depth * depth));
                blobs.push(Blob { centre: now.lerp(&before, delay / (2.0 * LAG)).into(), variance, peak });
            }
        }
        // An old or still dot is round, and far quicker to draw as one blob.
        let (whole, misfit) = merged(&blobs[first..]);
        let Blob { centre: [x, y], variance, peak } = whole;
        if misfit < 10.0 * FAINTEST {
            blobs.splice(first.., [whole]);
        }
        let in_view = |place: f64, side: u32| (-0.5..f64::from(side) - 0.5).contains(&place);
        // Counts are whole numbers, so some noise always remains.
        let signal_to_noise = COUNTS_PER_KELVIN * peak * (PI * variance).sqrt() / self.scene.noise.max(1.0);
        let seen =
            signal_to_noise >= DETECTABLE && in_view(x, self.scene.size.width) && in_view(y, self.scene.size.height);
        seen.then_some(Sighting { track: dot.row, frame: self.frame, place: [x as f32, y as f32], zncc: 1.0 })
    }

    /// The surface's own warm and cool patches. Each follows from its cell's number, so none need be kept.
    pub fn texture(&self) -> Vec<Blob> {
        let Self { scene, world, .. } = self;
        if scene.texture == 0.0 {
            return Vec::new();
        }
        let (pose, cell) = (world.pose(self.frame as f64 - LAG), TEXTURE_CELL / world.camera.focal[0]);
        let (width, height) = (f64::from(scene.size.width), f64::from(scene.size.height));
        let corners = [[0.0, 0.0], [width, 0.0], [0.0, height], [width, height]];
        let corners = corners.map(|corner| world.seen_at(&pose, corner.into()) / cell);
        // The margin is for a patch's reach, and for the relief, which bends the view's edges.
        let margin = 3.0 + 1.5 * scene.relief * width.max(height) / TEXTURE_CELL;
        let [columns, rows] = [0, 1].map(|axis| {
            let along = nalgebra::Vector4::from(corners.map(|corner| corner[axis]));
            (along.min() - margin) as i64..=(along.max() + margin) as i64
        });
        let patch = |column: i64, row: i64| {
            let mut random = Chance::Texture.generator(scene.seed, (column << 32).wrapping_add(row) as u64);
            let at = [column, row].map(|whole| (whole as f64 + random.random::<f64>()) * cell);
            let (centre, depth) = world.view(&pose, &world.surface(at.into()));
            let variance = (random.random_range(0.3..0.8) * TEXTURE_CELL / depth).powi(2);
            let peak = scene.texture * random.sample::<f64, _>(StandardNormal);
            (depth >= NEAREST).then_some(Blob { centre: centre.into(), variance, peak })
        };
        rows.flat_map(|row| columns.clone().filter_map(move |column| patch(column, row))).collect()
    }
}

/// The blob with the heat, centroid and spread of several, and roughly the most kelvin by which it differs from them.
fn merged(blobs: &[Blob]) -> (Blob, f64) {
    let heat: f64 = blobs.iter().map(|blob| blob.peak * blob.variance).sum();
    let mean = |value: &dyn Fn(&Blob) -> f64| {
        blobs.iter().map(|blob| blob.peak * blob.variance * value(blob)).sum::<f64>() / heat
    };
    let centre = [0, 1].map(|axis| mean(&|blob| blob.centre[axis]));
    let scatter = mean(&|blob| (Vector2::from(blob.centre) - Vector2::from(centre)).norm_squared());
    let variance = mean(&|blob| blob.variance) + scatter / 2.0;
    let unlikeness = scatter / variance / 4.0 + mean(&|blob| (blob.variance / variance - 1.0).powi(2));
    (Blob { centre, variance, peak: heat / variance }, heat / variance * unlikeness)
}

/// The share of a pixel's reading that comes from between two delays, and its mean delay.
fn remembered(from: f64, to: f64) -> (f64, f64) {
    let [near, far] = [from, to].map(|delay| (-delay / LAG).exp());
    (near - far, LAG + (from * near - to * far) / (near - far).max(f64::MIN_POSITIVE))
}
