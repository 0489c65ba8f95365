//! NVRTC, NVIDIA's run-time compiler, in version 12 or 13.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use crate::{library, search};

type Program = *mut c_void;
/// An `nvrtcResult`, which is zero on success.
type Status = c_int;
type Strings = *const *const c_char;

/// The pair of functions that fetch one of a program's outputs.
struct Output {
    size: unsafe extern "C" fn(Program, *mut usize) -> Status,
    fetch: unsafe extern "C" fn(Program, *mut c_char) -> Status,
}

/// The form of compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// Machine code.
    Cubin,
    /// Text that the driver compiles further.
    Ptx,
}

pub(crate) struct Nvrtc {
    /// Major and minor.
    pub(crate) version: (u32, u32),
    /// The architectures that it compiles for, such as 90 for `sm_90`.
    pub(crate) architectures: Vec<u32>,
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    log: Output,
    cubin: Output,
    ptx: Output,
}

impl Nvrtc {
    /// Loads the library at `path`, or says why not.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        use library::function;
        type Query = unsafe extern "C" fn(*mut c_int) -> Status;
        type VersionQuery = unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status;

        let library = library::load(path)?;
        // SAFETY: The types are those of NVRTC's header, and each query gets room for its answer.
        let nvrtc = unsafe {
            let (mut major, mut minor, mut count) = (0, 0, 0);
            function::<VersionQuery>(library, "nvrtcVersion")?(&mut major, &mut minor);
            if major < 12 {
                return Err(format!("it is version {major}.{minor}"));
            }
            function::<Query>(library, "nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; usize::try_from(count).map_err(|e| e.to_string())?];
            function::<Query>(library, "nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            let output = |name: &str| -> Result<Output, String> {
                let size = function(library, &format!("{name}Size"))?;
                Ok(Output { size, fetch: function(library, name)? })
            };
            Self {
                version: (major.cast_unsigned(), minor.cast_unsigned()),
                architectures: architectures.into_iter().map(c_int::cast_unsigned).collect(),
                create: function(library, "nvrtcCreateProgram")?,
                compile: function(library, "nvrtcCompileProgram")?,
                destroy: function(library, "nvrtcDestroyProgram")?,
                log: output("nvrtcGetProgramLog")?,
                cubin: output("nvrtcGetCUBIN")?,
                ptx: output("nvrtcGetPTX")?,
            }
        };
        // The loader would not look beside NVRTC, but it finds a library that is already loaded.
        let builtins = path.with_file_name(search::builtins_name(nvrtc.version));
        if builtins.is_absolute() && builtins.is_file() {
            library::load(&builtins)?;
        }
        Ok(nvrtc)
    }

    /// The compiled code and the compiler's log, or the log of its failure.
    pub(crate) fn compile(
        &self,
        text: &str,
        options: &[String],
        format: Format,
    ) -> Result<(Vec<u8>, String), String> {
        let terminated = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let text = terminated(text)?;
        let options = options.iter().map(|o| terminated(o)).collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let output = if format == Format::Cubin { &self.cubin } else { &self.ptx };
        let (mut program, name, none) = (ptr::null_mut(), c"kernel.cu".as_ptr(), ptr::null());
        // SAFETY: The strings outlive the program, which is used only between its creation and its
        // destruction. Different threads may compile different programs at once.
        let (status, log, code) = unsafe {
            let status = (self.create)(&mut program, text.as_ptr(), name, 0, none, none);
            if status != 0 {
                return Err(format!("NVRTC error {status}"));
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let log = self.log.read(program).unwrap_or_default();
            let code = if status == 0 { output.read(program) } else { None };
            (self.destroy)(&mut program);
            (status, log, code)
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        match code {
            Some(code) => Ok((code, log.into_owned())),
            None => Err(format!("NVRTC error {status}: {}", log.trim_end())),
        }
    }
}

impl Output {
    /// # Safety
    ///
    /// `program` must be live.
    unsafe fn read(&self, program: Program) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: The program is live, and the buffer has the size that NVRTC asks for.
        unsafe {
            if (self.size)(program, &mut size) != 0 || size == 0 {
                return None;
            }
            let mut bytes = vec![0_u8; size];
            ((self.fetch)(program, bytes.as_mut_ptr().cast()) == 0).then_some(bytes)
        }
    }
}
