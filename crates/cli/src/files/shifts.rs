//! Shifts as CSV, with a line for each patch of each frame.

use std::fmt::Write;
use std::path::Path;
use std::str::FromStr;

use csv::{ByteRecord, ReaderBuilder, Trim};

use super::input::Input;
use super::outputs::Output;
use crate::error::{Context, Error, Result, failure, require};

/// All but the last are needed to apply the shifts.
const COLUMNS: [&str; 8] = [
    "frame",
    "patch_row",
    "patch_column",
    "centre_y",
    "centre_x",
    "shift_y",
    "shift_x",
    "correlation",
];
const AS_SAVED: &str = "give the file as gridwave motion saved it";

/// The centres of the rows and of the columns of patches, in pixels.
pub type Centres = [Vec<f64>; 2];

pub struct ShiftsWriter {
    output: Output,
    /// The fields that place each patch.
    patches: Vec<String>,
}

impl ShiftsWriter {
    pub fn new(mut output: Output, centres: &Centres) -> Result<Self> {
        output.write(format!("{}\n", COLUMNS.join(",")).as_bytes())?;
        let place = |[row, column, y, x]: Patch| format!("{row},{column},{y},{x}");
        Ok(Self { output, patches: patches(centres).map(place).collect() })
    }

    /// Adds the frames from `first` on. A number has the fewest digits that give it back.
    pub fn write(&mut self, first: usize, shifts: &[f32], correlations: &[f32]) -> Result<()> {
        let (mut text, mut shifts) = (String::new(), shifts.as_chunks().0.iter());
        for (frame, correlation) in (first..).zip(correlations) {
            for (patch, [y, x]) in self.patches.iter().zip(&mut shifts) {
                writeln!(text, "{frame},{patch},{y},{x},{correlation}").expect("a string has room");
            }
        }
        self.output.write(text.as_bytes())
    }

    pub fn close(self) -> Result<()> {
        self.output.close()
    }
}

pub struct Shifts {
    pub frames: usize,
    pub centres: Centres,
    /// By frame, patch row, patch column and axis.
    pub values: Vec<f32>,
}

impl Shifts {
    pub fn read(path: &Path) -> Result<Self> {
        Input::open(path).and_then(Self::parse).in_file(path)
    }

    fn parse(input: Input) -> Result<Self> {
        let mut reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .from_reader(input.file);
        let is_blank = |record: &ByteRecord| record.as_slice().is_empty();
        let mut records =
            reader.byte_records().filter(|record| !record.as_ref().is_ok_and(is_blank));
        let header = Header::new(&records.next().transpose()?.unwrap_or_default())?;

        let (mut first_frame, mut values) = (Vec::new(), Vec::new());
        for (index, record) in records.enumerate() {
            let record = record?;
            let mut add = || -> Result<()> {
                let (frame, patch, shift) = header.parse(&record)?;
                if index == first_frame.len() && (frame == 0.0 || index == 0) {
                    first_frame.push(patch);
                }
                let (due, place) = (index / first_frame.len(), index % first_frame.len());
                let [row, column, y, x] = first_frame[place];
                require!(
                    (frame, patch) == (due as f64, first_frame[place]),
                    "frame {due} should go on with patch ({row}, {column}) at ({y}, {x}); \
                     {AS_SAVED}"
                );
                values.extend(shift);
                Ok(())
            };
            add().about(format_args!("line {}", record.position().map_or(0, |at| at.line())))?;
        }

        require!(!values.is_empty(), "it holds no shifts; {AS_SAVED}");
        let centres = [0, 1].map(|axis| {
            let edge = first_frame.iter().filter(|patch| patch[1 - axis] == 0.0);
            edge.map(|patch| patch[2 + axis]).collect()
        });
        let is_grid = patches(&centres).eq(first_frame.iter().copied());
        require!(is_grid, "the patches of frame 0 are not a whole grid, row by row; {AS_SAVED}");
        let each = 2 * first_frame.len();
        require!(values.len().is_multiple_of(each), "its last frame lacks patches; {AS_SAVED}");
        Ok(Self { frames: values.len() / each, centres, values })
    }
}

/// A patch's row and column, and its centre's y and x.
type Patch = [f64; 4];

fn patches([ys, xs]: &Centres) -> impl Iterator<Item = Patch> {
    ys.iter().enumerate().flat_map(move |(row, &y)| {
        xs.iter().enumerate().map(move |(column, &x)| [row as f64, column as f64, y, x])
    })
}

/// Columns are found by name, so their order does not matter and others may stand among them.
struct Header {
    places: Vec<usize>,
    width: usize,
}

impl Header {
    fn new(record: &ByteRecord) -> Result<Self> {
        let needed = &COLUMNS[..COLUMNS.len() - 1];
        let find = |name: &&str| {
            record.iter().position(|field| field.eq_ignore_ascii_case(name.as_bytes())).ok_or_else(
                || {
                    let needed = needed.join(",");
                    failure!(
                        "it has no column {name}; save it with commas, under the line {needed}"
                    )
                },
            )
        };
        Ok(Self { places: needed.iter().map(find).collect::<Result<_>>()?, width: record.len() })
    }

    /// The frame, the patch and its shift.
    fn parse(&self, record: &ByteRecord) -> Result<(f64, Patch, [f32; 2])> {
        let (found, width) = (record.len(), self.width);
        require!(found == width, "it has {found} fields but the first has {width}; {AS_SAVED}");
        let [frame, row, column, y, x] = [0, 1, 2, 3, 4].map(|index| self.number(record, index));
        let [shift_y, shift_x] = [5, 6].map(|index| self.number(record, index));
        Ok((frame?, [row?, column?, y?, x?], [shift_y?, shift_x?]))
    }

    fn number<T: FromStr + Copy + Into<f64>>(
        &self,
        record: &ByteRecord,
        index: usize,
    ) -> Result<T> {
        let (name, text) = (COLUMNS[index], String::from_utf8_lossy(&record[self.places[index]]));
        let number = text.parse().ok().filter(|&number: &T| number.into().is_finite());
        number.ok_or_else(|| failure!("{name} is {text:?}; write a finite number, such as -1.5"))
    }
}

impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        Self(error.to_string())
    }
}
