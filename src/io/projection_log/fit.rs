//! Tells a log in the wrong units, or from another video, from one that only runs longer or shorter.

use crate::error::require;
use crate::thermal::Aim;
use crate::{Result, Size};

/// Frames a second of thermal cameras.
const RATES: [f64; 6] = [8.6, 9.0, 25.0, 30.0, 50.0, 60.0];
/// Galvo drivers take no more.
const MOST_VOLTS: f64 = 10.0;

fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}

pub fn check_places(aims: &[Aim], size: Size) -> Result<()> {
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| range(aims.iter().map(|aim| aim.place[axis].into())));
    let reach = [left, right, top, bottom].into_iter().map(f64::abs).fold(0.0, f64::max);
    let spread = format!("x runs from {left:.1} to {right:.1} and y from {top:.1} to {bottom:.1}");
    // In a tiny frame, such places are likely enough.
    if f64::from(size.width.min(size.height)) > 4.0 * MOST_VOLTS {
        require!(
            reach > 1.0,
            "the log's places seem normalised, as {spread}; give pixels of the {size} frame, or volts under vx and vy"
        );
        require!(
            reach > MOST_VOLTS,
            "the log's places seem to be volts, as {spread}; name the columns vx and vy and add --galvo, or give pixels"
        );
    }
    let outside = |[width, height]: [u32; 2]| {
        let is_within = |place: f32, side: u32| (-1.0..=side as f32).contains(&place);
        aims.iter().filter(|aim| !is_within(aim.place[0], width) || !is_within(aim.place[1], height)).count()
    };
    let (lost, count) = (outside([size.width, size.height]), aims.len());
    require!(
        lost <= (count / 20).max(4) || outside([size.height, size.width]) > 0,
        "the log's x and y seem swapped, as {spread} in a {size} frame; make x the column and y the row"
    );
    require!(
        2 * lost <= count,
        "{lost} of the log's {count} dots are outside the {size} frame, as {spread}; count pixels from the top left, \
         and check that the log and any --galvo belong to this camera"
    );
    Ok(())
}

pub fn check_times(aims: &[Aim], length: Option<u64>) -> Result<()> {
    let [first, last] = range(aims.iter().map(|aim| aim.time));
    let times = format!("the log's times run from {first} to {last}");
    // No video has 2^28 frames, and every Unix time is larger.
    let frames = length.map_or(f64::from(1 << 28), |length| length as f64);
    let video = length.map_or("the video".into(), |length| format!("the video's {length} frames"));
    require!(
        aims.iter().any(|aim| (-1.0..frames).contains(&aim.time)),
        "{times}, all outside {video}; give times in frames, counted from 0 at the first"
    );
    if length.is_none() || last == first {
        return Ok(());
    }
    // A wrong unit shows twice: the log would end with the video at a camera's rate, and its dots are too dense or
    // too sparse as they stand.
    let dots_a_frame = aims.len() as f64 / (last - first);
    let units = [
        ("seconds", 1.0, dots_a_frame >= 24.0 && 8.0 * last < frames),
        ("milliseconds", 1e3, dots_a_frame < 1.0 && last > 8.0 * frames),
        ("microseconds", 1e6, dots_a_frame < 0.01 && last > 8e3 * frames),
    ];
    let mut doubt = None;
    for (unit, in_a_second, _) in units.into_iter().filter(|&(_, _, is_likely)| is_likely) {
        let rate = frames / (last / in_a_second);
        require!(
            !RATES.iter().any(|usual| (rate / usual - 1.0).abs() < 0.1),
            "{times}, which for {video} looks like {unit} at about {rate:.0} frames a second; give them in frames"
        );
        doubt = Some(unit);
    }
    if let Some(unit) = doubt {
        log::warn!("warning: {times}, against {video}; if they are {unit}, give them in frames");
    }
    Ok(())
}
