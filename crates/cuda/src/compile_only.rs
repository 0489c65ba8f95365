//! A driver with no GPU, so that any machine can check that the kernels compile.

use std::process::Command;

use gridwave_gpu::{Binding, Capabilities, Driver, Mailbox, Mark, Report, Source, Stream};
use gridwave_hal::{Error, ErrorKind, Handle, Queue, Result};

use crate::card::Card;
use crate::kernel::Signature;
use crate::memory::check_range;

/// Has the `ptxas` on the `PATH` assemble each kernel, and checks each launch, but runs nothing: every
/// download gives zeros. A buffer's handle holds only its size.
pub struct CompileOnly {
    architecture: u32,
    capabilities: Capabilities,
}

impl CompileOnly {
    /// A driver with the limits of `architecture`: 70, 75, 80, 86, 89 or 90.
    pub fn new(architecture: u32) -> Result<Self> {
        let unknown = || Error::unsupported(format!("cannot compile for sm_{architecture}"));
        let card = Card::typical(architecture).ok_or_else(unknown)?;
        ptxas(Command::new("ptxas").arg("--version"))?;
        Ok(Self { capabilities: card.capabilities((12, 1)), architecture })
    }
}

/// What NVIDIA's assembler reports, if it succeeds.
fn ptxas(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|cause| {
        let remedy = "it comes with a CUDA toolkit, and in the wheel nvidia-cuda-nvcc-cu12";
        Error::new(ErrorKind::Unavailable, format!("cannot run ptxas ({cause}); {remedy}"))
    })?;
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(report) } else { Err(Error::new(ErrorKind::Device, report)) }
}

impl Driver for CompileOnly {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        let fits = bytes <= self.capabilities.memory_bytes;
        fits.then(|| Handle::new(bytes)).ok_or_else(|| Error::out_of_memory(bytes))
    }

    fn stream<'a>(&'a self, _: &'a Queue) -> &'a dyn Stream {
        self
    }

    fn is_drained(&self) -> bool {
        true
    }

    unsafe fn compile(&self, source: &Source) -> Result<Handle> {
        source.check_limits(&self.capabilities)?;
        let dumped = source.dump("ptx");
        let written = tempfile::tempdir().and_then(|folder| {
            std::fs::write(folder.path().join("kernel.ptx"), &source.text).map(|()| folder)
        });
        let folder = written.map_err(|cause| Error::new(ErrorKind::Device, cause.to_string()))?;
        let target = format!("sm_{}", self.architecture);
        let arguments = ["--verbose", "--gpu-name", &target, "kernel.ptx"];
        let report = ptxas(Command::new("ptxas").current_dir(&folder).args(arguments))?;
        dumped.map(|path| std::fs::write(path.with_extension(format!("{target}.txt")), report));
        Ok(Handle::new(Signature::of(source)))
    }
}

impl Stream for CompileOnly {
    fn upload(&self, memory: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        check_range(offset, bytes.len(), *memory.get())
    }

    fn download(&self, memory: &Handle, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.fill(0);
        check_range(offset, bytes.len(), *memory.get())
    }

    fn mailbox(&self) -> Result<Box<dyn Mailbox + '_>> {
        Ok(Box::new(Silent(Handle::new(size_of::<Report>()))))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn mark(&self) -> Result<Mark<'_>> {
        Ok(Box::new(|| Ok(true)))
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(
        &self,
        kernel: &Handle,
        groups: usize,
        bindings: &[Binding<'_>],
        parameters: &[u8],
    ) -> Result<()> {
        Source::check_groups(groups)?;
        kernel.get::<Signature>().check(bindings, parameters)?;
        bindings.iter().try_for_each(|Binding { memory, bytes }| {
            check_range(bytes.start, bytes.len(), *memory.get())
        })
    }
}

/// No kernel runs, so none has a finding.
struct Silent(Handle);

impl Mailbox for Silent {
    fn memory(&self) -> &Handle {
        &self.0
    }

    fn seal(&mut self) -> Result<()> {
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Report>> {
        Ok(Some(Report::default()))
    }
}
