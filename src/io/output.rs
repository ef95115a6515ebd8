//! Where reconstructed images go.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::album::Album;
use super::video::VideoWriter;
use super::{Draft, NpyStack, extension, write_image};
use crate::error::{bad_input, require};
use crate::{Error, ImageLayout, Result};

/// What an output's name asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// `NAME.npy`: rates.
    Array,
    /// `NAME.png`, `.tiff` or `.jpg`: one picture.
    Picture,
    /// `NAME.mp4`, `.mkv` or `.gif`: video.
    Video,
    /// `FOLDER/`: pictures named by frame.
    Folder,
    /// `-`: raw samples on standard output.
    Pipe,
}

impl OutputKind {
    /// Tells the kind from the name.
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        match &*extension(path) {
            _ if name == "-" => Ok(Self::Pipe),
            _ if name.ends_with(std::path::is_separator) || path.is_dir() => Ok(Self::Folder),
            "mp4" | "mkv" | "gif" => Ok(Self::Video),
            "npy" => Ok(Self::Array),
            "png" | "tif" | "tiff" | "jpg" | "jpeg" => Ok(Self::Picture),
            _ => Err(bad_input!(
                "can't tell what {path:?} should hold; end it in .npy, .png, .tiff, .jpg, .mp4, .mkv, .gif or /, or use -"
            )),
        }
    }
}

/// What an output's name leaves open.
#[derive(Clone, Debug, clap::Args)]
pub struct OutputOptions {
    /// A video's frames a second
    #[arg(long, default_value_t = 30.0, allow_negative_numbers = true)]
    pub fps: f64,
    /// The format of the pictures in a folder
    #[arg(long, default_value = "png", value_parser = ["png", "tiff", "jpg"])]
    pub format: String,
}

enum Writer {
    Array(NpyStack<f32>),
    Picture,
    Video(Box<VideoWriter>),
    Folder(Album),
    Pipe(std::fs::File),
}

/// An output that is being written. A file gets its name only once it is whole.
pub struct Output {
    path: PathBuf,
    layout: ImageLayout,
    writer: Writer,
}

impl Output {
    /// Checks that `path` can take `count` images, before any work is spent on them.
    pub fn create(path: &Path, layout: ImageLayout, count: Option<u64>, options: &OutputOptions) -> Result<Self> {
        let kind = OutputKind::of(path)?;
        let format = if kind == OutputKind::Folder { options.format.clone() } else { extension(path) };
        let only_8_bits = kind == OutputKind::Video || ["jpg", "jpeg"].contains(&&*format);
        require!(
            layout.sample_bytes == 1 || !only_8_bits,
            "{format} takes only 8 bits; leave out --bits, or use png or tiff"
        );
        let writer = match kind {
            OutputKind::Video => Writer::Video(Box::new(VideoWriter::create(path, layout, options.fps)?)),
            OutputKind::Array => Writer::Array(NpyStack::create(path, layout.size, layout.channels)?),
            OutputKind::Picture => {
                require!(
                    count == Some(1),
                    "{path:?} holds one picture; choose a frame with --frames N, or write to FOLDER/"
                );
                Draft::new(path).map(|_| Writer::Picture)?
            }
            OutputKind::Folder => Writer::Folder(Album::create(path, layout, format)?),
            OutputKind::Pipe => Writer::Pipe(unbuffered_stdout().map_err(Error::writing(path))?),
        };
        Ok(Self { path: path.into(), layout, writer })
    }

    /// Adds a frame's image, whose rows have no padding.
    pub fn write(&mut self, frame: u64, image: &[u8]) -> Result<()> {
        match &mut self.writer {
            Writer::Array(stack) => stack.push(image),
            Writer::Pipe(pipe) => pipe.write_all(image).map_err(Error::writing(&self.path)),
            Writer::Picture => write_image(&self.path, self.layout, image),
            Writer::Video(video) => video.write(image),
            Writer::Folder(album) => album.push(frame, image),
        }
    }

    /// Completes the output.
    pub fn finish(self) -> Result<()> {
        match self.writer {
            Writer::Array(stack) => stack.finish(),
            Writer::Video(video) => video.finish(),
            Writer::Folder(album) => album.finish(),
            Writer::Picture | Writer::Pipe(_) => Ok(()),
        }
    }
}

/// `Stdout` would search every image for line ends.
fn unbuffered_stdout() -> std::io::Result<std::fs::File> {
    let handle = cfg_select! {
        unix => std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned(),
        windows => std::os::windows::io::AsHandle::as_handle(&std::io::stdout()).try_clone_to_owned(),
    };
    handle.map(Into::into)
}
