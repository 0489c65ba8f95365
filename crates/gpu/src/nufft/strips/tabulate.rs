//! Tabulates each point's weights, in the order in which a strip's threads read them.

use crate::builder::{Int, Kernel, Memory, Packets, global_thread, pick, when};
use crate::nufft::points::Sorted;

#[derive(Hash)]
pub struct Tabulate {
    pub rows: usize,
    pub points: Sorted,
    pub order: Memory<Int>,
    pub across: Packets,
    pub down: Packets,
    pub places: Memory<Int>,
}

impl Kernel for Tabulate {
    const NAME: &str = "tabulate_weights";

    fn build(&self) {
        let point = global_thread(self.points.count);
        when(point.lt(self.points.count), || {
            for (axis, table, len) in [(0, self.down, 2 * self.rows), (1, self.across, self.rows)] {
                let first = self.points.cell(point, axis) % self.rows;
                let weights = self.points.weights(point, axis);
                let weight = |cell: usize| {
                    pick((Int::from(len + cell) - first) % len, &weights, weights[0].like(0.0))
                };
                let pitch = Packets::needed(self.points.precision, len);
                table.store(point * pitch, &(0..len).map(weight).collect::<Vec<_>>());
            }
            self.places.store(self.order.load(point), point);
        });
    }
}
