//! Turns PTX into machine code, with the assembler that is part of the driver.

use std::ffi::{CStr, c_uint, c_void};
use std::ptr;

use gridwave_gpu::Source;
use gridwave_hal::{Error, Result};

use crate::api::Status;
use crate::cache::{DiskCache, Key};
use crate::context::Context;
use crate::sys::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_INPUT_PTX};

/// Room for the assembler's complaints.
const LOG_BYTES: usize = 4096;

pub(crate) struct Compiler {
    /// All that decides the machine code, beside the text.
    settings: String,
    cache: Option<DiskCache>,
}

impl Compiler {
    /// For a card of this `architecture`, under a driver for this `version` of CUDA.
    pub(crate) fn new(architecture: u32, version: (u32, u32)) -> Self {
        Self { settings: format!("sm_{architecture} {version:?}"), cache: DiskCache::of_user() }
    }

    /// The code for `source`, by way of the disk cache.
    pub(crate) fn compile(&self, context: &Context, source: &Source) -> Result<Vec<u8>> {
        source.dump("ptx");
        let key = Key::new(&[&self.settings, &source.text]);
        if let Some(code) = self.cache.as_ref().and_then(|cache| cache.load(&key)) {
            return Ok(code);
        }
        let code = assemble(context, source)?;
        self.cache.iter().for_each(|cache| cache.store(&key, &code));
        Ok(code)
    }
}

/// The driver gives machine code only as the result of linking.
fn assemble(context: &Context, source: &Source) -> Result<Vec<u8>> {
    let mut text = [source.text.as_bytes(), b"\0"].concat();
    let (mut log, mut code) = (vec![0_u8; LOG_BYTES + 1], Vec::new());
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast::<c_void>(), ptr::without_provenance_mut(LOG_BYTES)];
    // SAFETY: The options and the log outlive the linker, which owns the image until it is destroyed.
    let linked = context.call(format_args!("compiling the kernel {}", source.name), |api| unsafe {
        let (mut linker, mut image, mut bytes) = (ptr::null_mut(), ptr::null_mut(), 0);
        let count = options.len() as c_uint;
        let mut status =
            (api.start_link)(count, options.as_mut_ptr(), values.as_mut_ptr(), &mut linker);
        if status != Status::SUCCESS {
            return status;
        }
        let (start, name, none) = (text.as_mut_ptr().cast(), c"kernel".as_ptr(), ptr::null_mut());
        status = (api.add_to_link)(
            linker,
            CU_JIT_INPUT_PTX,
            start,
            text.len(),
            name,
            0,
            none,
            none.cast(),
        );
        if status == Status::SUCCESS {
            status = (api.finish_link)(linker, &mut image, &mut bytes);
        }
        if status == Status::SUCCESS {
            code = std::slice::from_raw_parts(image.cast::<u8>(), bytes).to_vec();
        }
        let _ = (api.destroy_link)(linker);
        status
    });
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    linked
        .map(|()| code)
        .map_err(|error| Error::new(error.kind, format!("{}\n{log}", error.message).trim_end()))
}
