//! Middlebury's `.flo`: `PIEH`, the width and the height, then x and y for each pixel, all little-endian.

use std::io::Read;
use std::path::Path;

use super::Draft;
use crate::error::{bad_input, require};
use crate::{Error, FlowField, Result, Size};

const MAGIC: [u8; 4] = *b"PIEH";

/// Reads a flow. Motion that the file marks as unknown, with a value over 1e9, becomes 0.
pub fn read_flo(path: &Path) -> Result<FlowField> {
    let mut file = std::fs::File::open(path).map_err(Error::reading(path))?;
    let mut header = [[0; 4]; 3];
    let recognised = file.read_exact(header.as_flattened_mut()).is_ok() && header[0] == MAGIC;
    require!(recognised, "{path:?} doesn't start with PIEH; give a Middlebury .flo file");
    let [width, height] = [header[1], header[2]].map(|side| u32::from_le_bytes(side).into());
    let size = Size::new(width, height).map_err(|cause| bad_input!("{path:?}: {cause}"))?;
    let (mut bytes, expected) = (Vec::new(), 8 * size.pixels());
    file.take(expected as u64).read_to_end(&mut bytes).map_err(Error::reading(path))?;
    require!(bytes.len() == expected, "{path:?} is cut short of the {size} flow that it announces; save it again");
    let known = |motion: [f32; 2]| if motion.iter().all(|value| value.abs() <= 1e9) { motion } else { [0.0; 2] };
    let pairs = bytes.as_chunks().0.as_chunks().0;
    Ok(FlowField { size, motion: pairs.iter().map(|pair| known(pair.map(f32::from_le_bytes))).collect() })
}

/// Writes a flow.
pub fn write_flo(path: &Path, flow: &FlowField) -> Result<()> {
    let mut draft = Draft::new(path)?;
    draft.append([MAGIC, flow.size.width.to_le_bytes(), flow.size.height.to_le_bytes()].as_flattened())?;
    for values in flow.motion.as_flattened().chunks(1 << 15) {
        draft.append(values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened())?;
    }
    draft.commit()
}
