//! TIFF and BigTIFF stacks of grey images.

mod codec;
mod decode;
mod description;
mod layout;
mod page;

use std::fs::File;
use std::io::{BufReader, ErrorKind, Seek};

use tiff::decoder::Decoder;
use tiff::tags::{ByteOrder, IfdPointer};
use tiff::{TiffError, TiffUnsupportedError};

use super::input::Input;
use super::movie::{Contents, Place, Places};
use crate::error::{COPY_AGAIN, Context, Error, Result, failure, guarded, require};
pub use decode::decode;
use description::Description;
pub use layout::Layout;
use page::Page;

/// Holds most directories. Each seek refills the buffer, so a larger one costs more.
const DIRECTORY_BUFFER: usize = 1024;

pub fn has_signature(head: &[u8]) -> bool {
    matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

/// Walks the chain of directories once, and checks every page.
pub fn survey(input: &Input) -> Result<Contents> {
    guarded(|| {
        let mut decoder = open(input)?;
        let is_swapped =
            (decoder.byte_order() == ByteOrder::BigEndian) != cfg!(target_endian = "big");
        let Description { images, channels } = Description::read(&mut decoder.image_ifd());
        let (first, places) = walk(&mut decoder, input)?;
        let places = match images {
            Some(count) if count > 1 && places.len() == 1 => following(&first, count, input)?,
            _ => Places::Listed(places),
        };
        Ok(Contents { frame: first.frame, sample: first.sample, is_swapped, places, channels })
    })
}

fn open(input: &Input) -> Result<Decoder<BufReader<&File>>> {
    (&input.file).rewind()?;
    Ok(Decoder::new(BufReader::with_capacity(DIRECTORY_BUFFER, &input.file))?)
}

/// The first page, and the places of all, which are alike.
fn walk(decoder: &mut Decoder<BufReader<&File>>, input: &Input) -> Result<(Page, Vec<Place>)> {
    let (mut first, mut places) = (None::<Page>, Vec::new());
    let (mut next, mut watch) = (decoder.ifd_pointer(), LoopWatch::default());
    while let Some(pointer) = next {
        watch.visit(pointer)?;
        let mut read = || {
            input.require_bytes(pointer.0, &[1])?;
            let directory = decoder.read_directory(pointer)?;
            next = directory.next();
            Page::read(&mut decoder.read_directory_tags(&directory), input)
        };
        let index = places.len();
        let Some(page) = read().about(format_args!("page {index}"))? else { continue };
        places.push(page.plain_start().map_or(Place::Encoded(pointer.0), Place::Plain));
        match &first {
            None => first = Some(page),
            Some(first) => {
                require!(
                    (page.frame, page.sample) == (first.frame, first.sample),
                    "page {index} is {page} but page 0 is {first}; save a stack of equal frames"
                );
            }
        }
    }
    Ok((first.ok_or_else(|| failure!("it holds only thumbnails; give the full images"))?, places))
}

/// The places in a stack whose only directory is that of its `first` page.
fn following(first: &Page, count: usize, input: &Input) -> Result<Places> {
    let subject = format!("a stack of {count} images with one directory");
    let Some(start) = first.plain_start() else {
        return Err(failure!("it is {subject}, but is compressed or tiled; {COPY_AGAIN}"));
    };
    let factors = [count, first.frame[0], first.frame[1], first.sample.bytes()];
    input.require_bytes(start, &factors.map(|factor| factor as u64)).about(subject)?;
    Ok(Places::Consecutive { start, count })
}

/// Finds a loop in constant memory, by Brent's method.
#[derive(Default)]
struct LoopWatch {
    visits: u64,
    remembered: Option<IfdPointer>,
}

impl LoopWatch {
    fn visit(&mut self, pointer: IfdPointer) -> Result<()> {
        require!(self.remembered != Some(pointer), "its directories form a loop; {COPY_AGAIN}");
        self.visits += 1;
        if self.visits.is_power_of_two() {
            self.remembered = Some(pointer);
        }
        Ok(())
    }
}

impl From<TiffError> for Error {
    fn from(error: TiffError) -> Self {
        match error {
            // That is how the system refuses a seek.
            TiffError::IoError(error) if error.kind() == ErrorKind::InvalidInput => {
                failure!("an offset is absurd; {COPY_AGAIN}")
            }
            TiffError::IoError(error) => error.into(),
            TiffError::LimitsExceeded => failure!("a tag claims an absurd size; {COPY_AGAIN}"),
            TiffError::UnsupportedError(TiffUnsupportedError::UnknownInterpretation) => {
                failure!("it does not say that it is grey; save it again as greyscale")
            }
            TiffError::UnsupportedError(what) => failure!("{what}; save it as plain greyscale"),
            TiffError::FormatError(what) => failure!("{what}; {COPY_AGAIN}"),
            other => failure!("{other}; {COPY_AGAIN}"),
        }
    }
}
