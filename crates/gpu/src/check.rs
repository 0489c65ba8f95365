//! Checks of data, whose kernels raise flags that the host reads while later work runs.

use gridwave_hal::job::wait_for;
use gridwave_hal::{Block, Buffer, DType, Error, ErrorKind, Queue, Result, Slot};

use crate::builder::{Arguments, Bool, Int, Memory, Type, when};
use crate::exact::word;
use crate::memory::{Allocation, Origin};
use crate::{Device, Gpu, Mailbox, REPORT_WORDS, Report, backlog, clear};

/// What stands for the flags while an operation is recorded.
pub const FLAGS: Buffer = Buffer::Slot(Slot { number: usize::MAX, bytes: size_of::<Report>() });

/// What a check looks at. Its number is what a graph's replay leaves in the device's alarm.
#[derive(Clone, Copy)]
pub enum Subject {
    Index = 1,
    Particles = 2,
}

/// What a kernel can tell the host, by its word in the report.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Finding {
    /// The data is wrong, and the operation fails.
    Fault = 0,
    /// The data does not suit the quick steps, so the [careful](Gpu::is_careful) ones take over.
    Unsuited = 1,
}

/// A finding in a kernel, unless nobody asks for it.
#[derive(Clone, Copy, Hash)]
pub struct Flag(Option<(Memory<Int>, Finding)>);

impl Flag {
    pub fn bind(arguments: &mut Arguments<'_>, finding: Finding, is_wanted: bool) -> Self {
        Self(is_wanted.then(|| (arguments.write(&FLAGS, Type::U32), finding)))
    }

    pub fn raise_if(self, condition: Bool) {
        if let Some((words, finding)) = self.0 {
            when(condition, || words.store(finding as usize, word(1)));
        }
    }
}

/// The flags of one run.
pub struct Flags<'a> {
    gpu: Gpu<'a>,
    pub buffer: Buffer,
    mailbox: Option<Box<dyn Mailbox + 'a>>,
    /// Without a mailbox, the words as they were last read.
    report: Report,
}

impl<'a> Flags<'a> {
    /// In a graph they lie on the device.
    pub fn new(device: &'a Device, queue: &'a Queue, is_capturing: bool) -> Result<Self> {
        let gpu = Gpu::on(device, queue);
        let mailbox = if is_capturing { None } else { device.driver.stream(queue).mailbox()? };
        let buffer = match &mailbox {
            Some(mailbox) => {
                let block = Block::unpooled(mailbox.memory().clone(), size_of::<Report>());
                Allocation::buffer(block, Origin::Kept)
            }
            None => clear::zeros(&gpu, DType::U32, &[REPORT_WORDS])?.buffer,
        };
        Ok(Self { gpu, buffer, mailbox, report: Report::default() })
    }

    /// Sends for the findings of the launches so far, ahead of any later work.
    pub fn request(&mut self) -> Result<()> {
        backlog::flush()?;
        match &mut self.mailbox {
            Some(mailbox) => mailbox.seal(),
            None => self.gpu.download(&self.buffer, 0, bytemuck::bytes_of_mut(&mut self.report)),
        }
    }

    /// Waits for them, and gives the gravest.
    pub fn finding(&self) -> Result<Option<Finding>> {
        let report =
            self.mailbox.as_ref().map_or(Ok(self.report), |own| wait_for(|| own.poll()))?;
        Ok([Finding::Fault, Finding::Unsuited].into_iter().find(|&own| report[own as usize] != 0))
    }
}

/// Fails if the device's `alarm` has gone off.
pub fn heed(alarm: u32) -> Result<()> {
    let fault = match alarm {
        0 => return Ok(()),
        _ if alarm == Subject::Index as u32 => "an index that is out of range",
        _ => "a particle with a NaN or infinite position or weight",
    };
    let message = format!(
        "an earlier replay of a CUDA graph met {fault}, so its results are void; \
         run that step outside the graph to learn which"
    );
    Err(Error::new(ErrorKind::InvalidArgument, message))
}
