//! The TIFF that is written: a header, all pixels in one run, then a directory for each page.
//!
//! ImageJ's stacks have such a run, and tifffile can map one. The tiff crate's encoder would put
//! the directories between the pages.

use tiff::tags::{Tag, Type};

use super::page::KINDS;
use crate::error::{Result, failure};
use crate::files::sample::Sample;

/// Room for the header and the description, which also aligns the pixels.
const PIXELS_START: u64 = 256;
/// After the longer of the two headers.
const DESCRIPTION_START: u64 = 16;
/// In the first directory. The others have no description.
const MOST_ENTRIES: u64 = 11;

pub struct Layout {
    pages: u64,
    rows: u32,
    columns: u32,
    sample: Sample,
    is_big: bool,
}

impl Layout {
    /// For one image, or for a movie. It is BigTIFF only if the file reaches 4 GiB.
    pub fn new(shape: &[usize], sample: Sample) -> Result<Self> {
        let (leading, frame) = shape.split_at(shape.len() - 2);
        let (Ok(rows), Ok(columns)) = (frame[0].try_into(), frame[1].try_into()) else {
            return Err(failure!("TIFF cannot hold frames of {frame:?} pixels; write npy"));
        };
        let pages = leading.iter().product::<usize>() as u64;
        let classic = Self { pages, rows, columns, sample, is_big: false };
        Ok(Self { is_big: classic.directory_start(pages) > u32::MAX.into(), ..classic })
    }

    /// What precedes the pixels, which are in the host's byte order.
    pub fn header(&self) -> Vec<u8> {
        let mut bytes = Vec::from(if cfg!(target_endian = "big") { b"MM" } else { b"II" });
        let version: &[u16] = if self.is_big { &[43, 8, 0] } else { &[42] };
        bytes.extend_from_slice(bytemuck::cast_slice(version));
        push(&mut bytes, self.directory_start(0), self.word());
        bytes.resize(DESCRIPTION_START as usize, 0);
        bytes.extend(self.description().bytes());
        bytes.resize(PIXELS_START as usize, 0);
        bytes
    }

    /// What follows the pixels, in pieces.
    pub fn trailer(&self) -> impl Iterator<Item = Vec<u8>> {
        let padding = self.directory_start(0) - self.page_start(self.pages);
        let directories = (0..self.pages).map(|page| self.directory(page));
        std::iter::once(vec![0; padding as usize]).chain(directories)
    }

    fn description(&self) -> String {
        format!("ImageJ=1.11a\nimages={0}\nframes={0}\n\0", self.pages)
    }

    fn directory(&self, page: u64) -> Vec<u8> {
        let offset = if self.is_big { Type::LONG8 } else { Type::LONG };
        let (format, _) =
            KINDS.iter().find(|(_, kind)| *kind == self.sample.kind()).expect("all are listed");
        let entries: [_; MOST_ENTRIES as usize] = [
            (Tag::ImageWidth, Type::LONG, self.columns.into()),
            (Tag::ImageLength, Type::LONG, self.rows.into()),
            (Tag::BitsPerSample, Type::SHORT, self.sample.bits() as u64),
            (Tag::Compression, Type::SHORT, 1), // none
            (Tag::PhotometricInterpretation, Type::SHORT, 1), // zero is black
            (Tag::ImageDescription, Type::ASCII, DESCRIPTION_START),
            (Tag::StripOffsets, offset, self.page_start(page)),
            (Tag::SamplesPerPixel, Type::SHORT, 1),
            (Tag::RowsPerStrip, Type::LONG, self.rows.into()),
            (Tag::StripByteCounts, offset, self.page_bytes()),
            (Tag::SampleFormat, Type::SHORT, u64::from(*format)),
        ];
        let mut entries = entries.to_vec();
        entries.retain(|(tag, ..)| page == 0 || *tag != Tag::ImageDescription);

        let (mut bytes, word) = (Vec::new(), self.word());
        push(&mut bytes, entries.len() as u64, if self.is_big { 8 } else { 2 });
        for (tag, kind, value) in entries {
            let (count, width) = match kind {
                Type::SHORT => (1, 2),
                Type::LONG => (1, 4),
                Type::ASCII => (self.description().len() as u64, word),
                _ => (1, word),
            };
            push(&mut bytes, tag.to_u16().into(), 2);
            push(&mut bytes, kind.to_u16().into(), 2);
            push(&mut bytes, count, word);
            push(&mut bytes, value, width);
            push(&mut bytes, 0, word - width);
        }
        let next = if page + 1 < self.pages { self.directory_start(page + 1) } else { 0 };
        push(&mut bytes, next, word);
        bytes.resize(self.directory_bytes() as usize, 0);
        bytes
    }

    /// The bytes of an offset.
    fn word(&self) -> usize {
        if self.is_big { 8 } else { 4 }
    }

    fn page_bytes(&self) -> u64 {
        u64::from(self.rows) * u64::from(self.columns) * self.sample.bytes() as u64
    }

    fn page_start(&self, page: u64) -> u64 {
        PIXELS_START + page * self.page_bytes()
    }

    /// The room for a count, the entries and the next offset.
    fn directory_bytes(&self) -> u64 {
        let word = self.word() as u64;
        word + MOST_ENTRIES * (4 + 2 * word) + word
    }

    /// Directories start at even offsets.
    fn directory_start(&self, page: u64) -> u64 {
        self.page_start(self.pages).next_multiple_of(2) + page * self.directory_bytes()
    }
}

/// Appends `value` as an integer of `width` bytes, in the host's order.
fn push(bytes: &mut Vec<u8>, value: u64, width: usize) {
    let start = if cfg!(target_endian = "big") { size_of::<u64>() - width } else { 0 };
    bytes.extend(&value.to_ne_bytes()[start..][..width]);
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use tiff::decoder::{Decoder, DecodingResult};

    use super::*;

    #[test]
    fn bigtiff_is_chosen_when_the_directories_would_pass_4_gib() {
        let is_big = |shape: [usize; 3]| Layout::new(&shape, Sample::F32).unwrap().is_big;
        assert!(!is_big([4095, 512, 512]) && is_big([4096, 512, 512]));
        assert!(is_big([1_040_000, 32, 32]), "the pixels alone fit");
    }

    #[test]
    fn the_tiff_crate_reads_the_bigtiff_form() {
        let layout = Layout { is_big: true, ..Layout::new(&[3, 1, 3], Sample::U8).unwrap() };
        let pieces = [layout.header(), (0..9).collect()].into_iter().chain(layout.trailer());
        let mut decoder = Decoder::new(Cursor::new(Vec::from_iter(pieces.flatten()))).unwrap();
        decoder.seek_to_image(2).unwrap();
        assert!(matches!(decoder.read_image(), Ok(DecodingResult::U8(last)) if last == [6, 7, 8]));
        assert!(!decoder.more_images());
    }
}
