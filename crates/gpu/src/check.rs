//! Checks of data, whose kernels raise flags that the host reads while later work runs.

use gridwave_hal::job::wait_for;
use gridwave_hal::{Block, Buffer, DType, Error, ErrorKind, Queue, Result, Slot};

use crate::builder::{Arguments, Bool, Int, Memory, Type, barrier, guarded, thread, when};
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

/// True in one thread, if more than `most` of the workgroup's give their `vote`. All must take part.
pub fn is_outvoted(vote: Bool, most: usize) -> Bool {
    let votes = Memory::<Int>::shared(Type::I32, 1);
    when(thread().eq(0), || votes.store(0, 0.into()));
    barrier();
    guarded(vote, Bool::FALSE, || votes.fetch_add(0, 1).eq(most))
}

/// The flags of one run.
pub struct Flags<'a> {
    pub buffer: Buffer,
    /// In a graph there is none, as only its kernels read the flags.
    mailbox: Option<Box<dyn Mailbox + 'a>>,
}

impl<'a> Flags<'a> {
    pub fn new(device: &'a Device, queue: &'a Queue, is_capturing: bool) -> Result<Self> {
        if is_capturing {
            let words = clear::zeros(&Gpu::on(device, queue), DType::U32, &[REPORT_WORDS])?;
            return Ok(Self { buffer: words.buffer, mailbox: None });
        }
        let mailbox = device.driver.stream(queue).mailbox()?;
        let block = Block::unpooled(mailbox.memory().clone(), size_of::<Report>());
        Ok(Self { buffer: Allocation::buffer(block, Origin::Kept), mailbox: Some(mailbox) })
    }

    /// Sends for the findings of the launches so far, ahead of any later work.
    pub fn request(&mut self) -> Result<()> {
        backlog::flush()?;
        self.mailbox().seal()
    }

    /// Waits for them, and gives the gravest.
    pub fn finding(&mut self) -> Result<Option<Finding>> {
        let report = wait_for(|| self.mailbox().poll())?;
        Ok([Finding::Fault, Finding::Unsuited].into_iter().find(|&own| report[own as usize] != 0))
    }

    fn mailbox(&mut self) -> &mut (dyn Mailbox + 'a) {
        self.mailbox.as_deref_mut().expect("a graph does not ask the host")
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
