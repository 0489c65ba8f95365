//! The instructions that a whole warp runs together, from `sm_80` on.

use super::listing::{Operand, list};
use super::writer::Writer;
use crate::builder::Type;
use crate::builder::ir::{Lanes, Value, Warp};

impl Writer<'_> {
    pub fn together(&mut self, op: Warp, value: Value) -> Operand {
        let (result, value) = (self.vector(Type::U32, 1)[0], self.in_register(self.operand(value)));
        let (code, more) = match op {
            Warp::Exchange(bits) => ("shfl.sync.bfly.b32", format!("{bits}, 31, ")),
            Warp::Greatest => ("redux.sync.max.u32", String::new()),
            Warp::Votes => ("vote.sync.ballot.b32", String::new()),
        };
        self.listing.effect(format_args!("{code} {result}, {value}, {more}-1;"));
        result
    }

    /// Gives the first register of the result.
    pub fn multiply(&mut self, matrices: &[Lanes; 3]) -> Operand {
        let ty = matrices[2][0].ty;
        let [left, right, sums] = matrices.each_ref().map(|lanes| {
            Vec::from_iter(lanes.iter().map(|&lane| self.in_register(self.operand(lane))))
        });
        // Before `sm_90`, a product in `f64` has half the rows.
        let (shape, parts) = match ty {
            Type::F32 => ("m16n8k16.row.col.f32.f16.f16.f32", 1),
            _ if self.architecture >= 90 => ("m16n8k4.row.col.f64.f64.f64.f64", 1),
            _ => ("m8n8k4.row.col.f64.f64.f64.f64", 2),
        };
        let (result, right) = (self.vector(ty, sums.len()), list(&right));
        for part in 0..parts {
            let [result, left, sums] = [&result, &left, &sums]
                .map(|all| list(&all[part * all.len() / parts..][..all.len() / parts]));
            self.listing.effect(format_args!(
                "mma.sync.aligned.{shape} {{{result}}}, {{{left}}}, {{{right}}}, {{{sums}}};"
            ));
        }
        result[0]
    }
}
