//! Attributes and rows of an HDF5 file, as `f64` whatever their stored type.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hdf5_reader::error::Error as ReadError;
use hdf5_reader::{
    Attribute, Dataset, Datatype, FileStorage, H5Type, Hdf5File, SliceInfo, SliceInfoElem,
};

use super::input::{Input, LARGEST_EXPANSION};
use crate::error::{COPY_AGAIN, Context, Error, Result, failure, guarded, require};

const VIRTUAL_LAYOUT: u8 = 3;

pub struct File {
    file: Hdf5File,
    length: u64,
}

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        let input = Input::open(path)?;
        let storage = Arc::new(FileStorage::from_file(input.file.try_clone()?)?);
        let file = guarded(|| Ok(Hdf5File::from_storage(storage)?))?;
        input.require_bytes(0, &[file.superblock().eof_address])?;
        Ok(Self { file, length: input.length })
    }

    /// The numbers in an attribute, if it and its group exist.
    pub fn numbers(&self, group: &str, name: &str) -> Result<Option<Vec<f64>>> {
        let Some(attribute) = self.attribute(group, name)? else { return Ok(None) };
        let numbers =
            guarded(|| Ok(attribute.read_1d::<Number>()?)).about(format!("{group}/{name}"))?;
        Ok(Some(numbers.into_iter().map(|number| number.0).collect()))
    }

    /// The text of an attribute, if it and its group exist.
    pub fn text(&self, group: &str, name: &str) -> Result<Option<String>> {
        let Some(attribute) = self.attribute(group, name)? else { return Ok(None) };
        guarded(|| Ok(Some(attribute.read_string()?))).about(format!("{group}/{name}"))
    }

    /// The names of the datasets in a group, which need not exist.
    pub fn datasets(&self, group: &str) -> Result<Vec<String>> {
        let names = || found(self.file.group(group).and_then(|group| group.member_names()));
        Ok(guarded(names).about(group)?.map_or_else(Vec::new, |(_groups, datasets)| datasets))
    }

    pub fn table(&self, group: &str, name: &str) -> Result<Table> {
        let name = format!("{group}/{name}");
        let dataset = guarded(|| Ok(self.file.dataset(&name)?)).about(&name)?;
        // Chunks that were never written read as zeros, so nothing else would bound the work.
        let shape = dataset.shape();
        let values = shape.iter().fold(1, |values: u64, &axis| values.saturating_mul(axis));
        require!(
            values / LARGEST_EXPANSION <= self.length,
            "{name} claims the shape {shape:?} in a file of {} bytes; {COPY_AGAIN}",
            self.length
        );
        Ok(Table { name, dataset })
    }

    fn attribute(&self, group: &str, name: &str) -> Result<Option<Attribute>> {
        guarded(|| found(self.file.group(group).and_then(|group| group.attribute(name))))
            .about(group)
    }
}

/// A dataset that is read by rows.
pub struct Table {
    pub name: String,
    dataset: Dataset,
}

impl Table {
    pub fn shape(&self) -> &[u64] {
        self.dataset.shape()
    }

    /// The values of `rows`, in C order. Only the chunks that hold them are read.
    pub fn read(&self, rows: Range<u64>) -> Result<Vec<f64>> {
        let mut selection = SliceInfo::all(self.dataset.ndim());
        selection.selections[0] =
            SliceInfoElem::Slice { start: rows.start, end: rows.end, step: 1 };
        let values = guarded(|| Ok(self.dataset.read_slice::<Number>(&selection)?));
        Ok(values.about(&self.name)?.iter().map(|number| number.0).collect())
    }
}

/// A value of any integer or floating-point type.
#[derive(Clone)]
struct Number(f64);

impl H5Type for Number {
    fn hdf5_type() -> Datatype {
        f64::hdf5_type()
    }

    fn element_size(stored: &Datatype) -> usize {
        match stored {
            Datatype::FloatingPoint { size, .. } | Datatype::FixedPoint { size, .. } => {
                *size as usize
            }
            _ => 1,
        }
    }

    fn from_bytes(bytes: &[u8], stored: &Datatype) -> std::result::Result<Self, ReadError> {
        use Datatype::{FixedPoint, FloatingPoint};

        Ok(Self(match stored {
            FloatingPoint { size: 4, .. } => f32::from_bytes(bytes, stored)?.into(),
            FloatingPoint { size: 8, .. } => f64::from_bytes(bytes, stored)?,
            FixedPoint { size: 1, signed: true, .. } => i8::from_bytes(bytes, stored)?.into(),
            FixedPoint { size: 1, signed: false, .. } => u8::from_bytes(bytes, stored)?.into(),
            FixedPoint { size: 2, signed: true, .. } => i16::from_bytes(bytes, stored)?.into(),
            FixedPoint { size: 2, signed: false, .. } => u16::from_bytes(bytes, stored)?.into(),
            FixedPoint { size: 4, signed: true, .. } => i32::from_bytes(bytes, stored)?.into(),
            FixedPoint { size: 4, signed: false, .. } => u32::from_bytes(bytes, stored)?.into(),
            FixedPoint { size: 8, signed: true, .. } => i64::from_bytes(bytes, stored)? as f64,
            FixedPoint { size: 8, signed: false, .. } => u64::from_bytes(bytes, stored)? as f64,
            _ => return Err(ReadError::UnsupportedEncoding(format!("{stored:?} as a number"))),
        }))
    }
}

/// Tells what is absent from what cannot be read.
fn found<T>(outcome: std::result::Result<T, ReadError>) -> Result<Option<T>> {
    match outcome.map_err(innermost) {
        Err(ReadError::GroupNotFound(_) | ReadError::AttributeNotFound(_)) => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

fn innermost(error: ReadError) -> ReadError {
    match error {
        ReadError::Context { source, .. } => innermost(*source),
        error => error,
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match innermost(error) {
            ReadError::Io(error) => error.into(),
            ReadError::InvalidMagic => failure!("it is not an HDF5 file; give a SWIFT snapshot"),
            ReadError::UnsupportedLayoutClass(VIRTUAL_LAYOUT) => failure!(
                "it is a virtual dataset; give the first file that it refers to, which ends in \
                 .0.hdf5"
            ),
            error @ (ReadError::UnsupportedFilter(_) | ReadError::UnsupportedEncoding(_)) => {
                failure!("{error}; store it as f32 or f64, uncompressed or with gzip")
            }
            error => failure!("{error}; {COPY_AGAIN}"),
        }
    }
}
