//! The tiles of a grid.

use gridwave_hal::scatter::Window;

use crate::builder::{Arguments, Bool, Int, Real, Type};
use crate::scatter::particles::{Cloud, Stencil};

/// A tile has `2^this` cells, if there is room.
const TILE_BITS: usize = 12;

/// A particle belongs to the tile of the last cell that it touches, its home. That may lie a little
/// past the end of an axis that does not wrap.
#[derive(Clone)]
pub struct Tiling {
    pub window: Window,
    /// For each axis, a tile has `2^this` cells.
    bits: Vec<usize>,
    counts: Vec<usize>,
}

impl Tiling {
    /// Its tiles have at most so many `cells` with those before them that their particles touch, and
    /// where it can be helped, none of these meet around a periodic axis.
    pub fn new(cloud: &Cloud, window: Window, cells: usize) -> Self {
        let (margin, mut bits) = (window.width() - 1, vec![0; cloud.axes.len()]);
        let homes = Vec::from_iter(
            cloud.axes.iter().map(|axis| axis.cells + if axis.is_periodic { 0 } else { margin }),
        );
        for _ in 0..TILE_BITS {
            let may_double = |&axis: &usize| match cloud.axes[axis].is_periodic {
                true => (2 << bits[axis]) + margin <= homes[axis],
                false => 1 << bits[axis] < homes[axis],
            };
            let shortest = (0..bits.len()).rev().filter(may_double).min_by_key(|&axis| bits[axis]);
            let Some(axis) = shortest else { break };
            bits[axis] += 1;
            if bits.iter().map(|own| (1 << own) + margin).product::<usize>() > cells {
                bits[axis] -= 1;
                break;
            }
        }
        let counts =
            homes.iter().zip(&bits).map(|(homes, bits)| homes.div_ceil(1 << bits)).collect();
        Self { window, bits, counts }
    }

    pub fn len(&self) -> usize {
        self.counts.iter().product()
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>, cloud: &Cloud) -> Tiles {
        let counts = self.counts.iter().map(|&count| arguments.index(count)).collect();
        Tiles {
            stencil: Stencil::bind_whole(arguments, cloud, self.window),
            bits: self.bits.clone(),
            counts,
        }
    }
}

/// The same in a kernel.
#[derive(Hash)]
pub struct Tiles {
    pub stencil: Stencil,
    bits: Vec<usize>,
    counts: Vec<Int>,
}

pub struct Located {
    /// Whether the particle has a tile. Otherwise it is given some other.
    pub lands: Bool,
    pub tile: Int,
    /// Its first cell among those of the [sides](Tiles::sides), in C order.
    pub corner: Int,
    /// The argument of its polynomials on each axis.
    pub fractions: Vec<Real>,
}

impl Tiles {
    /// On each axis, the cells before a tile that its particles touch, and its own.
    pub fn sides(&self) -> Vec<usize> {
        self.bits.iter().map(|bits| (1 << bits) + self.stencil.window.width() - 1).collect()
    }

    /// Where a particle at these `positions` lies.
    pub fn locate(&self, positions: &[Real]) -> Located {
        let (zero, margin) = (Int::from(0), self.stencil.window.width() - 1);
        let mut found =
            Located { lands: Bool::TRUE, tile: zero, corner: zero, fractions: Vec::new() };
        for (axis, (&x, side)) in positions.iter().zip(self.sides()).enumerate() {
            let ((first, fraction), bits) =
                (self.stencil.start(x, axis, Type::F32), self.bits[axis]);
            let (home, count) =
                (self.stencil.axes[axis].wrapped(first + margin), self.counts[axis]);
            found.lands = found.lands & (home >> bits).is_below(count);
            found.tile = found.tile * count + (home >> bits).max(0).min(count - 1);
            found.corner = found.corner * side + (home & ((1 << bits) - 1));
            found.fractions.push(fraction);
        }
        found
    }

    /// The first home of `tile` on each axis.
    pub fn origins(&self, mut tile: Int) -> Vec<Int> {
        let mut origins = Vec::new();
        for (&count, &bits) in self.counts.iter().zip(&self.bits).rev() {
            origins.insert(0, (tile % count) << bits);
            tile = tile / count;
        }
        origins
    }
}
