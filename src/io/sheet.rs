//! Crops images, and sets several methods' side by side under their names.

use std::str::FromStr;

use font8x8::UnicodeFonts;

use crate::error::{bad_input, require};
use crate::{Error, ImageLayout, Images, Method, Result, Size};

/// A rectangle of the upright image. As text: `X,Y,W,H` or `WxH+X+Y`, from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crop {
    left: u32,
    top: u32,
    size: Size,
}

impl FromStr for Crop {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<u32>> = text.split([',', 'x', '+']).map(|part| part.trim().parse().ok()).collect();
        let separators: String = text.matches([',', 'x', '+']).collect();
        match (numbers.as_deref(), &*separators) {
            (Some(&[left, top, width, height]), ",,,") | (Some(&[width, height, left, top]), "x++") => {
                Ok(Self { left, top, size: Size::new(width.into(), height.into())? })
            }
            _ => Err(bad_input!("write a crop as X,Y,W,H or WxH+X+Y, such as 100,50,200,120")),
        }
    }
}

/// Turns a reconstruction's batches into what an [`Output`](super::Output) takes.
pub struct Sheet {
    source: ImageLayout,
    crop: Crop,
    methods: Vec<Method>,
    /// The rows above the images.
    heading: Vec<u8>,
    /// Each batch draws over the last one's sheets.
    sheets: Vec<Vec<u8>>,
}

impl Sheet {
    /// For these methods' images. One method gets no heading.
    pub fn new(source: ImageLayout, crop: Option<Crop>, methods: &[Method]) -> Result<Self> {
        let crop = crop.unwrap_or(Crop { left: 0, top: 0, size: source.size });
        let inside = crop.left.saturating_add(crop.size.width) <= source.size.width
            && crop.top.saturating_add(crop.size.height) <= source.size.height;
        require!(
            inside,
            "a crop of {} at {},{} leaves the {} image; make it smaller",
            crop.size,
            crop.left,
            crop.top,
            source.size
        );
        require!(
            methods.len() == 1 || source.sample_bytes < 4,
            "an array holds one method's rates; choose one, or write pictures"
        );
        let mut sheet = Self { source, crop, methods: methods.into(), heading: Vec::new(), sheets: Vec::new() };
        if methods.len() > 1 {
            sheet.heading = sheet.draw_heading();
        }
        Ok(sheet)
    }

    fn pixel_bytes(&self) -> usize {
        (self.source.channels * self.source.sample_bytes) as usize
    }

    fn draw_heading(&self) -> Vec<u8> {
        let (width, scale) = (self.crop.size.width as usize, (self.crop.size.width as usize / 160).clamp(1, 6));
        let names: Vec<String> = self.methods.iter().map(Method::to_string).collect();
        let is_ink = |x: usize, y: usize| {
            // Letters are 8x8, with a margin of 2.
            let (column, row) = ((x % width / scale).checked_sub(2)?, (y / scale).checked_sub(2)?);
            let glyph = font8x8::BASIC_FONTS.get(names[x / width].chars().nth(column / 8)?)?;
            Some(glyph.get(row)? >> (column % 8) & 1 == 1)
        };
        let pixels = (0..12 * scale).flat_map(|y| (0..width * names.len()).map(move |x| (x, y)));
        pixels
            .flat_map(|(x, y)| {
                std::iter::repeat_n(if is_ink(x, y) == Some(true) { u8::MAX } else { 0 }, self.pixel_bytes())
            })
            .collect()
    }

    /// How a finished sheet lies in memory.
    pub fn layout(&self) -> ImageLayout {
        let width = self.crop.size.width * self.methods.len() as u32;
        let height = self.crop.size.height + (self.heading.len() / self.pixel_bytes()) as u32 / width;
        ImageLayout { size: Size { width, height }, ..self.source }
    }

    /// Takes one method's batch, and hands `write` the frame and bytes of each sheet that it completes.
    pub fn add(&mut self, images: Images, mut write: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        if self.layout() == self.source && self.methods.len() == 1 {
            return images.iter().try_for_each(|(frame, image)| write(frame, &image));
        }
        let panel = self.methods.iter().position(|&method| method == images.method()).unwrap_or(0);
        let [left, width, source_width] = [self.crop.left, self.crop.size.width, self.source.size.width]
            .map(|pixels| pixels as usize * self.pixel_bytes());
        let total = self.layout().size.pixels() * self.pixel_bytes();
        self.sheets.resize_with(self.sheets.len().max(images.frames().count()), || self.heading.clone());
        for (sheet, (frame, image)) in self.sheets.iter_mut().zip(images.iter()) {
            sheet.resize(total, 0);
            let rows = sheet[self.heading.len()..].chunks_exact_mut(width * self.methods.len());
            for (row, source) in rows.zip(image.chunks_exact(source_width).skip(self.crop.top as usize)) {
                row[panel * width..][..width].copy_from_slice(&source[left..][..width]);
            }
            if panel + 1 == self.methods.len() {
                write(frame, sheet)?;
            }
        }
        Ok(())
    }
}
