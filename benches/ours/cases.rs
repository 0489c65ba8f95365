//! The table of cases, which the peers read too.

use clap::ValueEnum;
use gridwave_workspace::Result;

/// The kind of machine that a case is sized for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Host {
    Cpu,
    Gpu,
}

/// One line of `cases.csv`.
pub struct Case {
    pub name: &'static str,
    pub host: Host,
    pub family: &'static str,
    /// The input's type, by its bits as in NumPy: `f32`, `c64` or `c128`.
    pub values: &'static str,
    pub batch: usize,
    /// The lengths of one transform, or a NUFFT's modes.
    pub size: Vec<usize>,
    pub points: usize,
    pub is_radial: bool,
    /// The largest error that counts as right, which is also what a NUFFT is asked for.
    pub tolerance: f64,
}

impl Case {
    pub fn all() -> Result<Vec<Self>> {
        include_str!("../cases.csv").lines().skip(1).map(Self::parse).collect()
    }

    fn parse(line: &'static str) -> Result<Self> {
        let fields: Vec<_> = line.split(',').collect();
        let [name, host, family, values, batch, size, points, layout, tolerance] = fields[..]
        else {
            return Err(format!("the case `{line}` does not have nine fields").into());
        };
        Ok(Self {
            name,
            host: Host::from_str(host, false)?,
            family,
            values,
            batch: batch.parse()?,
            size: size.split('x').map(str::parse).collect::<std::result::Result<_, _>>()?,
            points: points.parse()?,
            is_radial: layout == "radial",
            tolerance: tolerance.parse()?,
        })
    }

    /// The names of the case's rows in the results.
    pub fn rows(&self) -> Vec<String> {
        let endings: &[_] =
            if self.family == "nufft" { &["-t1", "-t2", "-t1-cold"] } else { &[""] };
        endings.iter().map(|ending| format!("{}{ending}", self.name)).collect()
    }

    /// The elements in one transform's grid.
    pub fn volume(&self) -> usize {
        self.size.iter().product()
    }

    /// The shape of the whole batch of grids.
    pub fn shape(&self) -> Vec<usize> {
        [&[self.batch], &self.size[..]].concat()
    }

    /// The items of the batch whose results are checked.
    pub fn checked_items(&self) -> Vec<usize> {
        let mut items = vec![0, self.batch / 2, self.batch - 1];
        items.dedup();
        items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_parses_and_radial_ones_have_whole_spokes() {
        for case in Case::all().unwrap().iter().filter(|case| case.is_radial) {
            assert_eq!(case.points % (2 * case.size[0]), 0, "{}", case.name);
        }
    }
}
