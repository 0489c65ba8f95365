//! Scatters whose index picks whole rows, which are as short as one value.

mod atomic;
mod columns;
pub mod direct;
mod fold;
mod grouping;
pub mod merge;
mod outlet;
mod plan;
mod scatter;
mod segments;

pub use self::atomic::combine;
pub use self::columns::lanes_of;
pub use self::fold::MOST_ADDITIONS;
pub use self::plan::Plan;
pub use self::scatter::Rows;
pub use self::segments::SEGMENT_KERNEL;
