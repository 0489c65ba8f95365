//! NUFFTs and gridding in either precision.

mod batch;
mod gradients;
mod half;
mod mapping;
mod operator;
mod periodic;
mod plan;
mod points;
mod type3;
mod waves;

pub use operator::Operator;
pub use plan::{Direction, Plan};
