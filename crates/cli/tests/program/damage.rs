//! Truncated and corrupted files get a message that names them, and never a panic or a hang.

use std::io::Cursor;

use libtest_mimic::Trial;
use tiff::decoder::Decoder;
use tiff::tags::Tag;

use crate::harness::{Folder, Outcome, trials};

/// Runs for each file of a sweep.
const SAMPLES: usize = 40;
const MOTION: &str = "motion damaged out.npy --apply-shifts still.csv";
const PROJECT: &str = "project damaged out.npy --resolution 4";
const SWEPT: [(&str, &str); 8] = [
    ("i16-big-endian.npy", MOTION),
    ("u16-strips.tif", MOTION),
    ("u8-one-directory.tif", MOTION),
    ("i8-packbits.tif", MOTION),
    ("f64-lzw-bigtiff.tif", MOTION),
    ("f32-tiles-predictor.tif", MOTION),
    ("new.hdf5", PROJECT),
    ("old.hdf5", PROJECT),
];

pub fn all() -> Vec<Trial> {
    trials![
        a_truncated_file_is_refused_unless_it_lost_nothing,
        a_corrupted_file_is_read_or_refused,
        absurd_tiff_sizes_are_refused,
        absurd_npy_headers_are_refused,
        a_loop_of_directories_is_refused,
        a_wrong_checksum_is_refused,
    ]
}

/// Offsets that crowd at the start, where the headers are, and reach the last byte.
fn offsets(length: usize) -> impl Iterator<Item = usize> {
    (0..=SAMPLES).map(move |step| (length - 1) * step * step / (SAMPLES * SAMPLES))
}

/// Whether the command read the file. If not, it must have refused it properly.
fn is_read(folder: &Folder, line: &str, bytes: &[u8], case: &str) -> bool {
    folder.write("damaged", bytes);
    let Outcome { code, stderr, .. } = folder.run(line);
    let is_refused =
        code == Some(1) && stderr.starts_with("error: ") && stderr.lines().count() == 1;
    // A chain that ends sooner is a shorter movie, which the shifts do not fit.
    let is_named = stderr.contains(" damaged: ") || stderr.contains(" still.csv: ");
    assert!(code == Some(0) || (is_refused && is_named), "{case}: {code:?} {stderr}");
    assert!(folder.names().iter().all(|name| !name.starts_with('.')), "{case}");
    code == Some(0)
}

fn a_truncated_file_is_refused_unless_it_lost_nothing(folder: &Folder) {
    folder.write_zero_shifts([4, 18, 20]);
    for (name, line) in SWEPT {
        let bytes = folder.fetch(name);
        assert!(is_read(folder, line, &bytes, name));
        let whole = folder.read("out.npy");
        for length in offsets(bytes.len()) {
            let case = format!("{name} cut to {length}");
            is_read(folder, line, &bytes[..length], &case);
            assert!(folder.read("out.npy") == whole, "{case}");
        }
    }
}

fn a_corrupted_file_is_read_or_refused(folder: &Folder) {
    folder.write_zero_shifts([4, 18, 20]);
    for (name, line) in SWEPT {
        let bytes = folder.fetch(name);
        let refused = offsets(bytes.len()).filter(|&offset| {
            let mut bytes = bytes.clone();
            bytes[offset..].iter_mut().take(3).for_each(|byte| *byte ^= 0x7f);
            !is_read(folder, line, &bytes, &format!("{name} changed at {offset}"))
        });
        assert!(refused.count() > 0, "{name}");
    }
}

/// The offsets of the entries of a little-endian classic directory, and of its link to the next.
fn directory(bytes: &[u8], link: usize) -> (impl Iterator<Item = usize> + use<>, usize) {
    let start = u32::from_le_bytes(*bytes[link..].first_chunk().unwrap()) as usize;
    let end = start + 2 + 12 * usize::from(bytes[start]);
    ((start + 2..end).step_by(12), end)
}

fn absurd_tiff_sizes_are_refused(folder: &Folder) {
    const WIDTH: u16 = 256;
    const TILE_WIDTH: u16 = 322;
    for (name, tag) in [
        ("u16-strips.tif", WIDTH),
        ("u16-lzw-predictor.tif", WIDTH),
        ("u8-one-directory.tif", WIDTH),
        ("f32-tiles-predictor.tif", TILE_WIDTH),
    ] {
        let mut bytes = folder.fetch(name);
        let (mut entries, _) = directory(&bytes, 4);
        let entry = entries.find(|&entry| bytes[entry..].starts_with(&tag.to_le_bytes())).unwrap();
        bytes[entry + 8..entry + 12].copy_from_slice(&4_000_000_000_u32.to_le_bytes());
        folder.write(name, bytes);
        folder.fails(&format!("motion {name} out.npy"), &[name, "damaged"]);
    }
    let mut bytes = folder.fetch("imagej-100.tif");
    let count = bytes.windows(10).position(|text| text == b"images=100").unwrap();
    bytes[count + 7..count + 21].fill(b'9');
    folder.write("in.tif", bytes);
    folder.fails("motion in.tif out.npy", &["in.tif", "99999999999999 images"]);
}

fn absurd_npy_headers_are_refused(folder: &Folder) {
    let nested = format!("{}1,{}", "(".repeat(2000), ")".repeat(2000));
    for (shape, cause) in [
        ("(4000000000, 4000000000, 4000000000)", "the file has"),
        ("(0, 18, 20)", "[0, 18, 20]"),
        ("(2, 2, 2, 2)", "[2, 2, 2, 2]"),
        ("(-1, 2, 2)", "cannot be parsed"),
        (&nested, "not a plain number"),
    ] {
        let text = format!("{{'descr': '<u2', 'fortran_order': False, 'shape': {shape}}}\n");
        let length = (text.len() as u16).to_le_bytes();
        folder.write(
            "in.npy",
            [b"\x93NUMPY\x01\x00", &length[..], text.as_bytes(), &[0; 64]].concat(),
        );
        folder.fails("motion in.npy out.npy", &["in.npy", cause]);
    }
    folder.write("in.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{");
    folder.fails("motion in.npy out.npy", &["in.npy", "4294967295 bytes"]);
}

fn a_loop_of_directories_is_refused(folder: &Folder) {
    let bytes = folder.fetch("u16-strips.tif");
    let links: Vec<_> =
        std::iter::successors(Some(4), |&link| Some(directory(&bytes, link).1)).take(5).collect();
    for earlier in &links[..4] {
        let mut looped = bytes.clone();
        looped.copy_within(*earlier..earlier + 4, links[4]);
        folder.write("in.tif", looped);
        folder.fails("motion in.tif out.npy", &["in.tif", "loop"]);
    }
}

fn a_wrong_checksum_is_refused(folder: &Folder) {
    // A chunk starts with zlib's signature, right after the checksum that ends the one before.
    let mut bytes = folder.fetch("new.hdf5");
    let last_chunk = bytes.windows(2).rposition(|pair| pair == [0x78, 0x5e]).unwrap();
    bytes[last_chunk - 1] ^= 1;
    folder.write("in.hdf5", bytes);
    folder.fails("project in.hdf5 out.npy", &["in.hdf5", "checksum"]);

    // Deflate's own checksum ends the first page's only strip.
    let mut bytes = folder.fetch("i32-deflate-big-endian.tif");
    let mut decoder = Decoder::new(Cursor::new(&bytes)).unwrap();
    let strip =
        [Tag::StripOffsets, Tag::StripByteCounts].map(|tag| decoder.get_tag_u32(tag).unwrap());
    bytes[(strip[0] + strip[1] - 1) as usize] ^= 1;
    folder.write("in.tif", bytes);
    folder.fails("motion in.tif out.npy", &["in.tif: page 0", "cannot be unpacked"]);
}
