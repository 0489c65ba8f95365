//! SWIFT snapshots, in one file or several, with old or new names.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::hdf5::{File, Table};
use crate::error::{Context, Result, failure, require};

pub struct Snapshot {
    pub box_sides: [f64; 3],
    pub is_periodic: bool,
    pub files: Vec<PathBuf>,
}

/// What to read of the particles.
pub struct Selection<'a> {
    pub particle_type: usize,
    /// One for all particles, in place of the stored ones.
    pub smoothing_length: Option<f64>,
    pub field: Option<&'a str>,
}

/// The selected particles of one file.
pub struct Part {
    pub count: u64,
    coordinates: Table,
    masses: Column,
    smoothing_lengths: Column,
    field: Option<Column>,
}

/// Some particles of a part. All but the coordinates may be one value for all particles.
pub struct Batch {
    /// x, y and z of each particle in turn.
    pub coordinates: Vec<f64>,
    pub masses: Vec<f64>,
    pub smoothing_lengths: Vec<f64>,
    pub field: Option<Vec<f64>>,
}

enum Column {
    Stored(Box<Table>),
    Constant(f64),
}

impl Snapshot {
    /// Reads the header of `path`, which may be any file of a snapshot in several.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let file = File::open(path)?;
            let box_sides = read_box(&file)?;
            let files = match first(file.numbers("Header", "NumFilesPerSnapshot")?) {
                Some(count) if count > 1.0 => numbered_files(path, count as usize)?,
                _ => vec![path.into()],
            };
            Ok(Self { box_sides, is_periodic: read_is_periodic(&file)?, files })
        };
        open().in_file(path)
    }
}

impl Part {
    /// Checks the datasets of one file. There is no part if it has no particles of the type.
    pub fn open(path: &Path, selection: &Selection) -> Result<Option<Self>> {
        File::open(path).and_then(|file| Self::of(&file, selection)).in_file(path)
    }

    pub fn read(&self, rows: Range<u64>) -> Result<Batch> {
        let read = |column: &Column| match column {
            Column::Stored(table) => table.read(rows.clone()),
            Column::Constant(value) => Ok(vec![*value]),
        };
        Ok(Batch {
            coordinates: self.coordinates.read(rows.clone())?,
            masses: read(&self.masses)?,
            smoothing_lengths: read(&self.smoothing_lengths)?,
            field: self.field.as_ref().map(read).transpose()?,
        })
    }

    fn of(file: &File, selection: &Selection) -> Result<Option<Self>> {
        let group = format!("PartType{}", selection.particle_type);
        let names = file.datasets(&group)?;
        if names.is_empty() {
            return Ok(None);
        }
        let find = |wanted: &str| {
            let exact = names.iter().find(|name| *name == wanted);
            let renamed = |name: &&String| is_plural_of(name, wanted) || is_plural_of(wanted, name);
            exact.or_else(|| names.iter().find(renamed))
        };
        let missing = |wanted: &str, remedy: &str| {
            failure!("{group} has no {wanted}, only {}; {remedy}", names.join(", "))
        };

        let name = find("Coordinates").ok_or_else(|| missing("Coordinates", "give a snapshot"))?;
        let coordinates = file.table(&group, name)?;
        let &[count, 3] = coordinates.shape() else {
            let (name, shape) = (&coordinates.name, coordinates.shape());
            return Err(failure!("{name} has the shape {shape:?}; store it as [particles, 3]"));
        };
        let column = |name: &str| {
            let table = file.table(&group, name)?;
            let (name, shape) = (&table.name, table.shape());
            require!(
                shape == [count],
                "{name} has the shape {shape:?} for {count} particles; it needs one number for each"
            );
            Ok(Column::Stored(Box::new(table)))
        };

        // Black holes have dynamical masses. GADGET's files keep equal masses in the header.
        let masses = match find("Masses").or_else(|| find("DynamicalMasses")) {
            Some(name) => column(name)?,
            None => {
                let table = file.numbers("Header", "MassTable")?.unwrap_or_default();
                let mass = table.get(selection.particle_type).filter(|&&mass| mass > 0.0);
                Column::Constant(*mass.ok_or_else(|| missing("Masses", "write them out too"))?)
            }
        };
        let smoothing_lengths = match (selection.smoothing_length, find("SmoothingLengths")) {
            (Some(length), _) => Column::Constant(length),
            (None, Some(name)) => column(name)?,
            (None, None) => {
                return Err(missing("SmoothingLengths", "give one with --smoothing-length"));
            }
        };
        let field = selection.field.map(|wanted| {
            column(find(wanted).ok_or_else(|| missing(wanted, "give one of them as --field"))?)
        });
        Ok(Some(Self { count, coordinates, masses, smoothing_lengths, field: field.transpose()? }))
    }
}

/// SWIFT's datasets once had singular names, such as `SmoothingLength`, `Mass` and `Density`.
fn is_plural_of(plural: &str, singular: &str) -> bool {
    match singular.strip_suffix('y') {
        Some(stem) => plural.strip_prefix(stem) == Some("ies"),
        None => matches!(plural.strip_prefix(singular), Some("s" | "es")),
    }
}

fn read_box(file: &File) -> Result<[f64; 3]> {
    let sides = file.numbers("Header", "BoxSize")?;
    let sides = sides.ok_or_else(|| failure!("it has no Header/BoxSize; give a SWIFT snapshot"))?;
    let are_lengths = sides.iter().all(|&side| side > 0.0 && side.is_finite());
    match sides[..] {
        [side] if are_lengths => Ok([side; 3]),
        [x, y, z] if are_lengths => Ok([x, y, z]),
        _ => {
            Err(failure!("its Header/BoxSize is {sides:?}; make it one or three positive lengths"))
        }
    }
}

/// A box is periodic unless the run's parameters, in their old or their new place, deny it.
fn read_is_periodic(file: &File) -> Result<bool> {
    if let Some(flag) = first(file.numbers("RuntimePars", "PeriodicBoundariesOn")?) {
        return Ok(flag != 0.0);
    }
    let flag = file.text("Parameters", "InitialConditions:periodic")?;
    Ok(flag.is_none_or(|flag| flag.trim() != "0"))
}

fn first(numbers: Option<Vec<f64>>) -> Option<f64> {
    numbers?.first().copied()
}

/// `NAME.0.hdf5` and the files after it, of which `path` is one.
fn numbered_files(path: &Path, count: usize) -> Result<Vec<PathBuf>> {
    let (stem, extension) = (path.with_extension(""), path.extension().unwrap_or_default());
    let numbered =
        |index: usize| stem.with_extension(index.to_string()).with_added_extension(extension);
    let index = stem.extension().and_then(|index| index.to_str()?.parse().ok());
    require!(
        index.is_some_and(|index| index < count && numbered(index) == path),
        "it is one of {count} files of a snapshot; name them NAME.0.hdf5, NAME.1.hdf5 and so on"
    );
    let existing = (0..count).map(numbered).map(|file| {
        require!(
            file.exists(),
            "it is one of {count} files of a snapshot, and {} is missing; put them in one folder",
            file.display()
        );
        Ok(file)
    });
    existing.collect()
}
