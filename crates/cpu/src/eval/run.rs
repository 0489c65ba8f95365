//! The interpreter's loop over the steps of one block.
//!
//! Values stay where they lie until a step needs them otherwise. So a scalar or a broadcast value is
//! expanded only when it meets values that vary, and not even then by arithmetic.

use super::access::{Access, Demand, Strided};
use super::compile::{Action, Code};
use super::kernels::Kernel;
use super::registers::Registers;
use super::space::{BLOCK, Patch};

/// The narrowest block in which a kernel's call for each row costs less than expanding the rows.
const WIDE_ROW: usize = 64;

/// Where the results of a block go.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub grid: Strided,
    /// Whether no operand reads the grid, so that the last step may write there.
    pub is_apart: bool,
}

/// The registers, while they hold one block.
struct Frame<'a> {
    memory: *mut u8,
    register_bytes: usize,
    values: &'a mut [Strided],
    rows: usize,
    columns: usize,
}

/// Evaluates one block, copies the results to `output`, or else returns where they are packed.
///
/// # Safety
///
/// `values`, if the formula has a use for them, may be read over the block, and `output` may
/// be written.
pub(super) unsafe fn run(
    code: &Code,
    operands: &[Access],
    registers: &mut Registers,
    block: &Patch,
    values: Option<Strided>,
    output: Option<Output>,
) -> *const u8 {
    let (rows, columns, steps) = (block.rows.count, block.columns.count, &code.steps[..]);
    assert!(rows * columns <= BLOCK);
    let memory = registers.memory[..code.register_size().bytes].as_mut_ptr();
    let register_bytes = code.register_bytes();
    let frame = &mut Frame { memory, register_bytes, values: &mut registers.values, rows, columns };
    for (number, step) in steps.iter().enumerate() {
        let own = Strided::packed(frame.register(step.register), step.size, columns);
        let direct = output.filter(|output| output.is_apart && number + 1 == steps.len());
        let place = |ability| {
            direct.and_then(|output| output.grid.meeting(ability, rows, columns)).unwrap_or(own)
        };
        // SAFETY: `own` and `place` have room for a block and are none of the step's arguments,
        // which have the types that the kernel expects and are laid out as it demands.
        frame.values[step.register] = unsafe {
            match &step.action {
                Action::Operand(slot) => operands[*slot].values(block, own.start),
                Action::Constant(constant) => constant.strided(),
                Action::Value => values.expect("a callback is given values"),
                Action::Lookup(table, _, index) => {
                    let indices = frame.load(*index, Demand::Packed).start.cast();
                    table.look_up(std::slice::from_raw_parts(indices, rows * columns), own.start);
                    own
                }
                Action::Compute(kernel, arguments) => match frame.repeats(arguments, own) {
                    Some(results) => frame.compute_once(*kernel, arguments, results),
                    None => frame.compute(*kernel, arguments, place(Demand::Packed)),
                },
                Action::Arithmetic(kernel, arguments) => {
                    let [left, right] = arguments.map(|id| frame.load(id, Demand::RowsOrRepeats));
                    let (results, rows, columns) = match frame.repeats(arguments, own) {
                        Some(results) => (results, frame.distinct_rows(results), 1),
                        None => (place(Demand::Rows), rows, columns),
                    };
                    kernel([results, left, right], rows, columns);
                    results
                }
            }
        };
    }
    let last = steps[steps.len() - 1].register;
    // SAFETY: the results cover a block, and the caller lends us `output`. They either are
    // `output`, or lie apart from it.
    unsafe {
        match output {
            None => return frame.load(last, Demand::Packed).start,
            Some(output) if output.grid.start == frame.values[last].start => {}
            Some(output) => frame.values[last].copy_to(output.grid, rows, columns),
        }
    }
    std::ptr::null()
}

impl Frame<'_> {
    fn register(&self, register: usize) -> *mut u8 {
        self.memory.wrapping_add(register * self.register_bytes)
    }

    /// The values of `register`, which are moved into it unless they meet `demand`.
    ///
    /// # Safety
    ///
    /// A step has given the register its values for this block.
    #[inline(always)]
    unsafe fn load(&mut self, register: usize, demand: Demand) -> Strided {
        let (values, place) = (self.values[register], self.register(register));
        // SAFETY: values that lie in their register are packed, or repeat along the rows.
        self.values[register] = unsafe { values.load(demand, self.rows, self.columns, place) };
        self.values[register]
    }

    /// If all `arguments` repeat along the rows, the grid at `place` for results that do too.
    #[inline(always)]
    fn repeats(&self, arguments: &[usize], place: Strided) -> Option<Strided> {
        let grids = || arguments.iter().map(|&register| self.values[register]);
        let row = isize::from(grids().any(|grid| grid.row != 0));
        let pays = self.columns >= WIDE_ROW && grids().all(|grid| grid.column == 0);
        pays.then_some(Strided { row, column: 0, ..place })
    }

    fn distinct_rows(&self, grid: Strided) -> usize {
        if grid.row == 0 { 1 } else { self.rows }
    }

    /// # Safety
    ///
    /// The registers hold the kernel's `arguments`, and the packed `results` may be written.
    #[inline(always)]
    unsafe fn compute(&mut self, kernel: Kernel, arguments: &[usize], results: Strided) -> Strided {
        let mut sources = [std::ptr::null(); 3];
        // SAFETY: the caller's promise.
        unsafe {
            for (source, &register) in sources.iter_mut().zip(arguments) {
                *source = self.load(register, Demand::Packed).start.cast_const();
            }
            kernel(results.start, sources, self.rows * self.columns);
        }
        results
    }

    /// # Safety
    ///
    /// As for [`Self::compute`], with `results` from [`Self::repeats`].
    unsafe fn compute_once(
        &self,
        kernel: Kernel,
        arguments: &[usize],
        results: Strided,
    ) -> Strided {
        for row in 0..self.distinct_rows(results) {
            let mut sources = [std::ptr::null(); 3];
            for (source, &register) in sources.iter_mut().zip(arguments) {
                *source = self.values[register].at(row, 0).start.cast_const();
            }
            // SAFETY: the caller's promise.
            unsafe { kernel(results.at(row, 0).start, sources, 1) };
        }
        results
    }
}
