//! Reads the frames of one channel of a TIFF or npy file, in any order.

use std::path::{Path, PathBuf};

use bytemuck::cast_slice_mut;

use super::input::{Input, zeroed};
use super::sample::Sample;
use super::{npy, tiff};
use crate::error::{Context, Result, failure, require};

/// What a format's survey finds. A page is one image, of any channel.
pub struct Contents {
    pub frame: [usize; 2],
    pub sample: Sample,
    /// Whether the byte order is not the host's.
    pub is_swapped: bool,
    pub places: Places,
    pub channels: Channels,
}

pub enum Places {
    /// Plain pages, with nothing between them.
    Consecutive {
        start: u64,
        count: usize,
    },
    Listed(Vec<Place>),
}

#[derive(Clone, Copy)]
pub enum Place {
    /// The offset of all the page's pixels, in order and uncompressed.
    Plain(u64),
    /// The offset of the TIFF directory that says how to decode the page.
    Encoded(u64),
}

/// What the file says of channels that take turns by page.
pub enum Channels {
    Count(usize),
    /// It has more axes than a movie, as described here.
    Unclear(String),
}

pub struct Movie {
    pub path: PathBuf,
    input: Input,
    contents: Contents,
    channel: usize,
    channels: usize,
    /// One page, for a type that has to be converted.
    scratch: Vec<u8>,
}

impl Movie {
    /// Opens `channel` of `channels`, whose number is by default the one that the file states.
    pub fn open(path: &Path, channel: Option<usize>, channels: Option<usize>) -> Result<Self> {
        let open = || -> Result<Self> {
            let input = Input::open(path)?;
            let contents = survey(&input)?;
            let (channel, channels) = choose_channel(&contents, channel, channels)?;
            Ok(Self { path: path.into(), input, contents, channel, channels, scratch: Vec::new() })
        };
        open().in_file(path)
    }

    /// Frames, rows and columns.
    pub fn shape(&self) -> [usize; 3] {
        let [rows, columns] = self.contents.frame;
        [self.contents.pages() / self.channels, rows, columns]
    }

    pub fn sample(&self) -> Sample {
        self.contents.sample
    }

    /// Fills whole frames from frame `first` on, in the file's type and the host's byte order.
    pub fn read_stored(&self, first: usize, bytes: &mut [u8]) -> Result<()> {
        for (frame, bytes) in (first..).zip(bytes.chunks_exact_mut(self.contents.page_bytes())) {
            let page = frame * self.channels + self.channel;
            self.read_page(page, bytes).about(format_args!("page {page}")).in_file(&self.path)?;
        }
        Ok(())
    }

    /// Fills whole frames from frame `first` on, converted from any type.
    pub fn read_f32(&mut self, first: usize, pixels: &mut [f32]) -> Result<()> {
        if self.sample() == Sample::F32 {
            return self.read_stored(first, cast_slice_mut(pixels));
        }
        let mut page = std::mem::take(&mut self.scratch);
        if page.is_empty() {
            page = zeroed(self.contents.page_bytes()).in_file(&self.path)?;
        }
        let [rows, columns] = self.contents.frame;
        for (frame, pixels) in (first..).zip(pixels.chunks_exact_mut(rows * columns)) {
            self.read_stored(frame, &mut page)?;
            self.sample().decode(&page, pixels);
        }
        self.scratch = page;
        Ok(())
    }

    fn read_page(&self, page: usize, bytes: &mut [u8]) -> Result<()> {
        match self.contents.place(page) {
            Place::Encoded(directory) => {
                tiff::decode(&self.input, directory, self.contents.is_swapped, bytes)?
            }
            Place::Plain(offset) => {
                self.input.read_at(offset, bytes)?;
                if self.contents.is_swapped {
                    self.sample().swap_bytes(bytes);
                }
            }
        }
        Ok(())
    }
}

impl Contents {
    fn pages(&self) -> usize {
        match &self.places {
            Places::Consecutive { count, .. } => *count,
            Places::Listed(places) => places.len(),
        }
    }

    fn page_bytes(&self) -> usize {
        self.frame[0] * self.frame[1] * self.sample.bytes()
    }

    fn place(&self, page: usize) -> Place {
        match &self.places {
            Places::Consecutive { start, .. } => {
                Place::Plain(start + page as u64 * self.page_bytes() as u64)
            }
            Places::Listed(places) => places[page],
        }
    }
}

fn survey(input: &Input) -> Result<Contents> {
    let head = input.head(npy::MAGIC.len() as u64)?;
    if head == npy::MAGIC {
        return npy::survey(input);
    }
    require!(tiff::has_signature(&head), "it is neither a TIFF nor an npy file; convert it to one");
    tiff::survey(input)
}

fn choose_channel(
    contents: &Contents,
    channel: Option<usize>,
    channels: Option<usize>,
) -> Result<(usize, usize)> {
    let channels = match (channels, &contents.channels) {
        (Some(channels), _) | (None, &Channels::Count(channels)) => channels,
        (None, Channels::Unclear(axes)) => {
            return Err(failure!(
                "it has {axes}; say with --channels how many pages belong to each time, and choose \
                 one of them with --channel"
            ));
        }
    };
    let (pages, last) = (contents.pages(), channels - 1);
    require!(
        pages.is_multiple_of(channels),
        "its {pages} pages do not divide among {channels} channels; give the right --channels"
    );
    require!(
        channel.is_some() || channels == 1,
        "it has {channels} channels; choose one with --channel, from 0 to {last}"
    );
    let channel = channel.unwrap_or(0);
    require!(
        channel < channels,
        "it has no channel {channel}, as the last is {last}; count from 0, or give --channels"
    );
    Ok((channel, channels))
}
