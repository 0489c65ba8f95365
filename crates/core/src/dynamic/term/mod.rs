//! Expressions whose types are known at run time: their graphs, and the formulas made of them.

mod derived;
mod division;
mod flatten;
mod graph;
mod lookup;
mod named;
mod reach;
mod scope;

pub(crate) use flatten::Source;
pub use graph::Term;
pub use lookup::Outside;
pub(crate) use scope::{Callback, Scope};
