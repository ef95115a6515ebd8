//! What to simulate.

use crate::error::require;
use crate::{Result, Size};

/// How a surface takes the laser's heat, and loses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Material {
    /// Bright dots that stay sharp for seconds
    Carpet,
    /// Between carpet and plastic
    Wood,
    /// Pale paint, which absorbs little: dim dots
    Wall,
    /// Dark plastic: bright dots that spread fast
    Plastic,
    /// Bare metal: a dot is gone within a frame or two
    Metal,
}

pub(super) struct Thermals {
    /// A fresh dot's peak, in kelvin above ambient.
    pub rise: f64,
    /// The growth of a dot's variance in a frame, in square pixels at 1 m.
    pub spread: f64,
    /// Frames in which a dot's heat falls by a factor of e.
    pub cooling: f64,
}

impl Material {
    pub(super) fn thermals(self) -> Thermals {
        let (rise, spread, cooling) = match self {
            Self::Carpet => (9.0, 0.1, 90.0),
            Self::Wood => (6.0, 0.35, 55.0),
            Self::Wall => (2.2, 0.25, 60.0),
            Self::Plastic => (11.0, 0.7, 40.0),
            Self::Metal => (1.5, 25.0, 0.5),
        };
        Thermals { rise, spread, cooling }
    }
}

/// The way that the camera takes, parallel to the surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CameraPath {
    /// On a tripod, with no sway
    Still,
    /// Straight on
    Line,
    /// Round a circle of 0.4 m radius
    Curve,
}

/// A thermal camera's faults. The default has none.
#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
pub struct ThermalFaults {
    /// The share of pixels that are stuck at some count
    #[arg(long, default_value_t = Self::default().stuck, value_name = "SHARE")]
    pub stuck: f64,
    /// Freeze to recalibrate at each multiple of this frame
    #[arg(long, value_name = "FRAMES")]
    pub freeze_every: Option<u64>,
    /// How long a freeze lasts
    #[arg(long, default_value_t = Self::default().freeze_length, value_name = "FRAMES")]
    pub freeze_length: u64,
}

impl Default for ThermalFaults {
    fn default() -> Self {
        Self { stuck: 0.0, freeze_every: None, freeze_length: 8 }
    }
}

impl ThermalFaults {
    /// The frame at which the camera last began to recalibrate, or 0.
    pub(super) fn last_recalibration(&self, frame: u64) -> u64 {
        self.freeze_every.map_or(0, |every| frame - frame % every)
    }

    pub(super) fn is_frozen(&self, frame: u64) -> bool {
        let start = self.last_recalibration(frame);
        start > 0 && frame - start < self.freeze_length
    }
}

/// A thermal video to simulate. [`ThermalScene::film`] makes its frames.
#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
pub struct ThermalScene {
    /// The sensor's size
    #[arg(long, default_value_t = Self::default().size, value_name = "WxH")]
    pub size: Size,
    /// How many frames to record, at 30 a second
    #[arg(long, visible_alias = "length", default_value_t = Self::default().frames)]
    pub frames: u64,
    /// One seed gives one video
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
    /// What the surface is made of
    #[arg(long, value_enum, default_value_t = Self::default().material, help_heading = "Surface")]
    pub material: Material,
    /// The greatest height of its bumps; it is 1 m from the camera
    #[arg(long, default_value_t = Self::default().relief, value_name = "METRES", help_heading = "Surface")]
    pub relief: f64,
    /// Warm and cool patches of its own, such as 0.05; a kelvin is about 100 counts
    #[arg(long, default_value_t = Self::default().texture, value_name = "KELVIN", help_heading = "Surface")]
    pub texture: f64,
    /// Dots that the laser paints in each frame
    #[arg(long, default_value_t = Self::default().dots_per_frame, value_name = "K", help_heading = "Laser")]
    pub dots_per_frame: u32,
    /// A factor on every dot's heat
    #[arg(long, default_value_t = Self::default().power, value_name = "FACTOR", help_heading = "Laser")]
    pub power: f64,
    /// The share of the view's width and height that it paints
    #[arg(long, default_value_t = Self::default().field, value_name = "SHARE", help_heading = "Laser")]
    pub field: f64,
    /// The standard deviation of a dot's real place from its logged one, along each axis
    #[arg(long, default_value_t = Self::default().aim_error, value_name = "PIXELS", help_heading = "Laser")]
    pub aim_error: f64,
    /// The way that the camera takes
    #[arg(long, value_enum, default_value_t = Self::default().path, help_heading = "Camera")]
    pub path: CameraPath,
    /// How far it travels in a frame
    #[arg(long, default_value_t = Self::default().speed, value_name = "PIXELS", help_heading = "Camera")]
    pub speed: f64,
    /// A factor on the sway of the hand that holds it
    #[arg(long, default_value_t = Self::default().sway, value_name = "FACTOR", help_heading = "Camera")]
    pub sway: f64,
    /// A pixel's temporal noise; row noise, column noise and the fixed pattern grow with it
    #[arg(long, default_value_t = Self::default().noise, value_name = "COUNTS", help_heading = "Camera")]
    pub noise: f64,
    /// The camera's faults
    #[command(flatten, next_help_heading = "Faults")]
    pub faults: ThermalFaults,
}

impl Default for ThermalScene {
    fn default() -> Self {
        Self {
            size: Size { width: 640, height: 512 },
            frames: 300,
            seed: 0,
            material: Material::Carpet,
            relief: 0.06,
            texture: 0.0,
            dots_per_frame: 2,
            power: 1.0,
            field: 0.9,
            aim_error: 0.7,
            path: CameraPath::Curve,
            speed: 3.0,
            sway: 1.0,
            noise: 3.0,
            faults: ThermalFaults::default(),
        }
    }
}

impl ThermalScene {
    pub(super) fn check(&self) -> Result<()> {
        let ThermalFaults { stuck, freeze_every, freeze_length } = self.faults;
        for (name, value, most) in [
            // Steeper bumps could hide one another.
            ("relief", self.relief, 0.15),
            ("texture", self.texture, 2.0),
            ("dots-per-frame", self.dots_per_frame.into(), 1000.0),
            ("power", self.power, 20.0),
            ("field", self.field, 1.0),
            ("aim-error", self.aim_error, 50.0),
            ("speed", self.speed, 100.0),
            ("sway", self.sway, 5.0),
            ("noise", self.noise, 1000.0),
            ("stuck", stuck, 1.0),
        ] {
            require!((0.0..=most).contains(&value), "--{name} {value} is out of range; use 0 to {most}");
        }
        require!((1..=1_000_000_000).contains(&self.frames), "--frames takes 1 to 1000000000");
        require!(
            freeze_every.is_none_or(|every| every > freeze_length),
            "a freeze of {freeze_length} frames would never end; raise --freeze-every above it, or lower --freeze-length"
        );
        Ok(())
    }
}
