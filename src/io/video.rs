//! Video in and out, through the user's ffmpeg.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use image::DynamicImage;
use image::codecs::pnm::PnmDecoder;

use super::{Draft, extension};
use crate::error::{bad_input, require};
use crate::{Error, ImageLayout, Result};

/// A running ffmpeg, which is stopped if it is dropped.
struct Ffmpeg {
    process: Child,
    messages: File,
    subject: PathBuf,
}

impl Ffmpeg {
    fn start(subject: &Path, configure: impl FnOnce(&mut Command)) -> Result<Self> {
        let mut command = Command::new("ffmpeg");
        configure(
            command.args(["-hide_banner", "-nostdin", "-loglevel", "error"]).stdin(Stdio::null()).stdout(Stdio::null()),
        );
        // A pipe that nobody reads would stall it.
        let started =
            tempfile::tempfile().and_then(|messages| Ok((command.stderr(messages.try_clone()?).spawn()?, messages)));
        let (process, messages) = started.map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => bad_input!(
                "{subject:?} needs ffmpeg, which is not on the PATH; install it with apt install ffmpeg, \
                 brew install ffmpeg or winget install ffmpeg"
            ),
            _ => bad_input!("can't start ffmpeg for {subject:?}: {cause}; check its installation"),
        })?;
        Ok(Self { process, messages, subject: subject.into() })
    }

    fn finish(&mut self) -> Result<()> {
        let status = self.process.wait().map_err(Error::reading(&self.subject))?;
        // Some versions report a full disk, and still exit with 0.
        let mut said = Vec::new();
        self.messages
            .rewind()
            .and_then(|()| (&self.messages).take(2000).read_to_end(&mut said))
            .map_err(Error::reading(&self.subject))?;
        let said = String::from_utf8_lossy(&said);
        let cause = said.lines().next().map_or_else(|| status.to_string(), String::from);
        require!(status.success() && said.is_empty(), "ffmpeg failed on {:?}: {cause}", self.subject);
        Ok(())
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// With this prefix, ffmpeg takes no name for an option or a protocol.
fn as_file(path: &Path) -> OsString {
    [OsString::from("file:"), path.into()].into_iter().collect()
}

pub struct VideoWriter {
    /// Stopped before its file is removed.
    ffmpeg: Ffmpeg,
    draft: Draft,
}

impl VideoWriter {
    /// For 8-bit images.
    pub fn create(path: &Path, layout: ImageLayout, fps: f64) -> Result<Self> {
        require!((0.01..=1000.0).contains(&fps), "{fps} frames a second is out of range; use 0.01 to 1000");
        // Players want 4:2:0, which needs even sides.
        const PLAYABLE: &str = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:out_range=tv -pix_fmt yuv420p \
            -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -crf 17 -preset veryfast";
        let encoding = match (&*extension(path), layout.channels) {
            ("gif", 1) => "-pix_fmt gray -f gif".into(),
            // One palette for the whole video would hold all of it in memory.
            ("gif", _) => "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1 -f gif".into(),
            ("mkv", _) => format!("{PLAYABLE} -f matroska"),
            _ => format!("{PLAYABLE} -f mp4"),
        };
        let pixels = if layout.channels == 1 { "gray" } else { "rgb24" };
        let options = format!(
            "-f rawvideo -pix_fmt {pixels} -video_size {} -framerate {fps} -i pipe:0 {encoding} -y",
            layout.size
        );
        let draft = Draft::new(path)?;
        let ffmpeg = Ffmpeg::start(path, |command| {
            _ = command.args(options.split(' ')).arg(as_file(&draft.path())).stdin(Stdio::piped())
        })?;
        Ok(Self { ffmpeg, draft })
    }

    pub fn write(&mut self, image: &[u8]) -> Result<()> {
        let written = self.ffmpeg.process.stdin.as_mut().is_some_and(|pipe| pipe.write_all(image).is_ok());
        if !written {
            self.ffmpeg.finish()?;
        }
        require!(written, "ffmpeg stopped before {:?} was complete; check its installation", self.ffmpeg.subject);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.ffmpeg.finish()?;
        self.draft.commit()
    }
}

/// The frames of a video file, each once, and turned as its metadata says.
pub struct VideoReader {
    frames: BufReader<ChildStdout>,
    ffmpeg: Ffmpeg,
}

impl VideoReader {
    /// Starts decoding.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, "rgb24")
    }

    /// Frames come in whichever of ffmpeg's pixel formats, separated by `|`, loses least.
    pub(super) fn open_as(path: &Path, formats: &str) -> Result<Self> {
        File::open(path).map_err(Error::reading(path))?;
        let mut ffmpeg = Ffmpeg::start(path, |command| {
            // A playlist can't make it fetch anything.
            command.args(["-protocol_whitelist", "file", "-i"]).arg(as_file(path)).stdout(Stdio::piped());
            // Numbering the frames anew keeps a variable rate from repeating or dropping any.
            command.args(
                format!("-map 0:v:0 -vf settb=1/25,setpts=N,format={formats} -r 25 -c:v pam -f image2pipe pipe:1")
                    .split(' '),
            );
        })?;
        Ok(Self { frames: BufReader::new(ffmpeg.process.stdout.take().expect("it is piped")), ffmpeg })
    }
}

impl Iterator for VideoReader {
    type Item = Result<DynamicImage>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.frames.fill_buf().is_ok_and(<[u8]>::is_empty) {
            return self.ffmpeg.finish().err().map(Err);
        }
        let decoded = PnmDecoder::new(&mut self.frames).and_then(DynamicImage::from_decoder);
        Some(decoded.map_err(|cause| bad_input!("ffmpeg gave a broken frame of {:?}: {cause}", self.ffmpeg.subject)))
    }
}
