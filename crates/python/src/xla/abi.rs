//! The parts of XLA's foreign function interface that the handler uses, in its version 0.3.

#![allow(dead_code, reason = "XLA reads the fields")]

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

pub const VERSION: [c_int; 2] = [0, 3];
pub const METADATA_EXTENSION: c_int = 1;
pub const INSTANTIATE: c_int = 0;
pub const EXECUTE: c_int = 3;
pub const STRING_ATTRIBUTE: c_int = 4;
pub const INVALID_ARGUMENT: c_int = 3;
pub const RESOURCE_EXHAUSTED: c_int = 8;
pub const INTERNAL: c_int = 13;

/// XLA's own object.
pub type Opaque = *mut c_void;

/// Most structs begin with their size and a list of extensions.
#[repr(C)]
pub struct Headed<T> {
    size: usize,
    pub extension: *mut Extension,
    pub fields: T,
}

impl<T> Headed<T> {
    pub const fn new(fields: T) -> Self {
        Self { size: size_of::<Self>(), extension: null_mut(), fields }
    }
}

#[repr(C)]
pub struct Extension {
    size: usize,
    pub kind: c_int,
    next: *mut Self,
    /// Only one of the kind [`METADATA_EXTENSION`] has it.
    pub metadata: *mut Metadata,
}

#[repr(C)]
pub struct Metadata {
    pub size: usize,
    pub version: Headed<[c_int; 2]>,
    pub traits: u32,
    pub state_type: i64,
}

#[repr(C)]
pub struct Frame {
    pub api: *const Headed<Api>,
    pub context: Opaque,
    pub stage: c_int,
    pub arguments: Headed<Buffers>,
    pub results: Headed<Buffers>,
    pub attributes: Headed<Attributes>,
}

#[repr(C)]
pub struct Buffers {
    pub count: i64,
    kinds: *const c_int,
    pub items: *const *const Headed<Buffer>,
}

#[repr(C)]
pub struct Buffer {
    pub dtype: c_int,
    pub data: Opaque,
    pub rank: i64,
    pub lengths: *const i64,
}

#[repr(C)]
pub struct Attributes {
    pub count: i64,
    pub kinds: *const c_int,
    names: *const *const Text,
    /// These are texts where their kind says so.
    pub items: *const *const Text,
}

#[repr(C)]
pub struct Text {
    pub start: *const u8,
    pub len: usize,
}

/// It gives an error, or null.
pub type Function<T> = unsafe extern "C" fn(*mut Headed<T>) -> Opaque;
type Unused = *const c_void;

#[repr(C)]
pub struct Api {
    version: Headed<[c_int; 2]>,
    internal: Unused,
    pub create_error: Function<NewError>,
    error_message: Unused,
    pub destroy_error: unsafe extern "C" fn(*mut Headed<Opaque>),
    register_handler: Unused,
    pub stream: Function<Query<Opaque>>,
    register_type: Unused,
    context: Unused,
    pub set_state: Function<State>,
    pub state: Function<State>,
    pub allocate: Function<Allocation>,
    pub free: Function<Release>,
    threads_and_futures: [Unused; 5],
    run_id: Unused,
    pub ordinal: Function<Query<i32>>,
}

#[repr(C)]
pub struct NewError {
    pub message: *const c_char,
    pub code: c_int,
}

#[repr(C)]
pub struct Query<T> {
    pub context: Opaque,
    pub answer: T,
}

#[repr(C)]
pub struct State {
    pub context: Opaque,
    pub stage: c_int,
    pub kind: *mut i64,
    pub state: Opaque,
}

#[repr(C)]
pub struct Allocation {
    pub context: Opaque,
    pub bytes: usize,
    pub alignment: usize,
    pub data: Opaque,
}

#[repr(C)]
pub struct Release {
    pub context: Opaque,
    pub bytes: usize,
    pub data: Opaque,
}

/// How XLA deletes a state.
pub type TypeInfo = Headed<unsafe extern "C" fn(Opaque)>;
