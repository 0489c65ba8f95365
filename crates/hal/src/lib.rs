//! The contract between Gridwave and its backends. Programs use the `gridwave` crate: nothing here
//! is stable.
//!
//! Decisions, with their reasons:
//!
//! - **Arguments are checked above, and trusted here.** `gridwave` checks each one once, so that
//!   every backend gives the same errors.
//! - **Every operation reads a [`Formula`] and writes a [`Sink`].** Strides, broadcasting, casts and
//!   callbacks are then one mechanism, and a backend implements each algorithm once.
//! - **An [`Operation`] is described, prepared and run in separate steps.** Its [`Description`] is
//!   hashable and holds no memory, so what was prepared for it serves every later call.
//! - **A formula's structure is apart from its values.** Kernels are keyed by the [`Program`], so new
//!   arrays and scalars never recompile.
//! - **An element's index is an operand with strides and no memory.** Slicing, splitting and merging
//!   axes then need no special case for callbacks that read their position.
//! - **No I/O.** This crate loads no library and touches no file.

mod backend;
mod buffer;
mod cache;
mod description;
mod dtype;
mod error;
pub mod fft;
mod formula;
mod handle;
pub mod idle;
pub mod job;
mod layout;
pub mod nufft;
mod operation;
mod phase;
mod pool;
mod process;
mod product;
mod program;
mod queue;
mod reduction;
pub mod resample;
pub mod scatter;
mod view;

pub use backend::{Backend, Direct, Prepared, Properties, Summary};
pub use buffer::{Borrowed, Buffer, Slot};
pub use cache::Cache;
pub use description::{Argument, Arguments, Description};
pub use dtype::{DType, Precision, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use formula::{Formula, Operand, Sink};
pub use handle::Handle;
pub use layout::{
    Layout, MAX_RANK, Region, Shape, Strides, element_count, even_piece, regions, unravel,
};
pub use operation::Operation;
pub use phase::{TAU_TAIL, phase};
pub use pool::{Block, MemoryUsage, Pool, PoolControl};
pub use process::{Local, Process};
pub use product::Product;
pub use program::{BinaryOp, MAX_NODES, Node, NodeId, Op, Program, UnaryOp};
pub use queue::{Allocator, Foreign, ForeignStream, Owner, Queue, Reuse, Streams};
pub use reduction::{Extreme, Reduction};
pub use view::View;
