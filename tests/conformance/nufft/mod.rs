//! NUFFTs of types 1 and 2.

mod cardiac;
mod edges;
pub mod problem;
mod promise;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    [edges::cases(), promise::cases(), cardiac::cases()]
        .into_iter()
        .flatten()
        .map(|cases| cases.dealt(4))
        .collect()
}
