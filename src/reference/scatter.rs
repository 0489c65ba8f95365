//! Which values meet in each bin of an indexed scatter.

/// The positions, in C order, of the values that go to each bin.
pub struct Groups {
    /// Where each bin's members end.
    ends: Vec<u32>,
    members: Vec<u32>,
}

impl Groups {
    /// For under 2^32 values of this `shape`, whose `axis` becomes `size` bins. `bin` says where on
    /// that axis the value at a position goes, if anywhere.
    pub fn new(
        shape: &[usize],
        axis: usize,
        size: usize,
        bin: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        let [before, after]: [usize; 2] =
            [&shape[..axis], &shape[axis + 1..]].map(|part| part.iter().product());
        let line = shape[axis] * after;
        let pairs = (0..before * line)
            .filter_map(|at| Some((at, (at / line * size + bin(at)?) * after + at % after)));
        let mut ends = vec![0u32; before * size * after];
        pairs.clone().for_each(|(_, bin)| ends[bin] += 1);
        let mut total = 0;
        for count in &mut ends {
            (*count, total) = (total, total + *count);
        }
        let mut members = vec![0; total as usize];
        for (at, bin) in pairs {
            members[ends[bin] as usize] = at as u32;
            ends[bin] += 1;
        }
        Self { ends, members }
    }

    /// The members of each bin in turn, lowest position first.
    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.members[start as usize..end as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_has_bins_of_its_own() {
        let bins = [Some(1), Some(0), None, Some(1), Some(1), Some(0)];
        let groups = Groups::new(&[3, 2], 0, 2, |at| bins[at]);
        assert_eq!(Vec::from_iter(groups.iter()), [&[][..], &[1, 5], &[0, 4], &[3]]);
    }
}
