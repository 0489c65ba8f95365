//! Indexed scatters and deposits.
//!
//! | what | method |
//! |---|---|
//! | [`rows`] with a [`Plan`] | sorted segments, each reduced by a few threads with no atomics |
//! | many narrow rows that do not crowd | an atomic operation for each value |
//! | other rows | a workgroup merges the rows of each bin, and brings the result to the target atomically |
//! | a [`mod@deposit`] with a window | straight into the grid, or tile by tile in shared memory |
//! | an SPH kernel | drawn into whole numbers, as it comes or tile by tile |
//! | all else | a list of [`entries`], which [`combine`] tallies in scratch and then finishes into the target |
//!
//! A sum in `f32` is rounded at each addition, so no method adds to one more than
//! [`rows::MOST_ADDITIONS`] times.

mod combine;
mod crowds;
mod deposit;
mod entries;
mod indexed;
mod particles;
mod picker;
mod range_check;
mod rows;

pub use self::deposit::{deposit, sample};
pub use self::indexed::{gather, method, scatter};
pub use self::particles::first_fault;
pub use self::rows::Plan;
