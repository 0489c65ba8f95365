//! A stand-in for NVIDIA's driver, with two devices of 1 MiB. The tests build it as a library.
//!
//! It aborts on any use of an object outside its context, on freeing while work is queued, and on
//! freeing in a mode that would spoil a graph's capture. Its one kernel copies its 16 bytes of
//! parameters to its second buffer.

#![allow(non_snake_case, unreachable_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{c_char, CStr};
use std::sync::Mutex;

const MEMORY_BYTES: usize = 1 << 20;

/// A context is its device's index plus one, and any other object its context's number.
#[derive(Clone, Copy)]
struct Device {
    retained: usize,
    modules: usize,
    shared_limit: u32,
    is_busy: bool,
}

static DEVICES: Mutex<[Device; 2]> =
    Mutex::new([Device { retained: 0, modules: 0, shared_limit: 48 << 10, is_busy: false }; 2]);
/// The context and contents of each allocation, by address.
static BUFFERS: Mutex<BTreeMap<usize, (usize, Vec<u8>)>> = Mutex::new(BTreeMap::new());

thread_local!(static STACK: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) });
thread_local!(static CAPTURE_MODE: Cell<u32> = const { Cell::new(0) });
const RELAXED: u32 = 2;

fn current() -> usize {
    STACK.with_borrow(|stack| stack.last().copied().unwrap_or(0))
}

fn with_device<T>(context: usize, action: impl FnOnce(&mut Device) -> T) -> T {
    assert_eq!(context, current(), "an object was used outside its context");
    let device = &mut DEVICES.lock().unwrap()[context - 1];
    assert!(device.retained > 0, "a context was used after its release");
    action(device)
}

fn check_inside_buffer(address: usize, bytes: usize) {
    let buffers = BUFFERS.lock().unwrap();
    let (start, (context, contents)) = buffers.range(..=address).next_back().unwrap();
    assert!(*context == current() && address + bytes <= start + contents.len());
}

fn is_set(fault: &str) -> bool {
    std::env::var("MOCK_FAULT").is_ok_and(|name| name == fault)
}

/// Exports functions that succeed unless they return early.
macro_rules! export {
    ($(fn $name:ident($($argument:tt)*) $body:block)*) => {
        $(#[no_mangle] unsafe extern "C" fn $name($($argument)*) -> u32 { $body; 0 })*
    };
}

export! {
    fn cuDriverGetVersion(version: &mut i32) { *version = if is_set("old") { 11080 } else { 13000 } }
    fn cuInit(_: u32) {
        if is_set("no device") { return 100; }
        if is_set("unknown status") { return 123_456; }
    }
    fn cuGetErrorString(status: u32, text: &mut *const c_char) {
        if status != 2 { return 1; }
        *text = c"out of memory".as_ptr();
    }
    fn cuDeviceGetCount(count: &mut i32) { *count = 2 }
    fn cuDeviceGet(device: &mut i32, index: i32) { *device = index }
    fn cuDeviceGetName(name: *mut u8, _: i32, device: i32) {
        name.copy_from(format!("Mock {device}\0").as_ptr(), 7)
    }
    fn cuDeviceGetAttribute(value: &mut i32, which: u32, _: i32) {
        *value = match which { 8 => 48 << 10, 16 => 132, 17 => 0, 38 => 50 << 20, 75 => 9, 76 => 0, 87 => 2, 97 => 227 << 10, _ => return 1 }
    }
    fn cuDeviceTotalMem_v2(bytes: &mut usize, _: i32) { *bytes = MEMORY_BYTES }
    fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) {
        if is_set("full") { return 2; }
        DEVICES.lock().unwrap()[device as usize].retained += 1;
        *context = device as usize + 1;
    }
    fn cuDevicePrimaryCtxRelease_v2(device: i32) { DEVICES.lock().unwrap()[device as usize].retained -= 1 }
    fn cuCtxGetCurrent(context: &mut usize) { *context = current() }
    fn cuCtxPushCurrent_v2(context: usize) { STACK.with_borrow_mut(|stack| stack.push(context)) }
    fn cuCtxPopCurrent_v2(context: &mut usize) { *context = STACK.with_borrow_mut(Vec::pop).unwrap() }
    fn cuStreamCreate(stream: &mut usize, flags: u32) { assert_eq!(flags, 1); *stream = current() }
    fn cuStreamDestroy_v2(stream: usize) { with_device(stream, |device| assert!(!device.is_busy)) }
    fn cuStreamSynchronize(stream: usize) { with_device(stream, |device| device.is_busy = false) }
    fn cuStreamQuery(stream: usize) {
        assert_eq!(CAPTURE_MODE.get(), RELAXED);
        if with_device(stream, |device| device.is_busy) { return 600; }
    }
    fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) { *mode = CAPTURE_MODE.replace(*mode) }
    fn cuStreamIsCapturing(stream: usize, status: &mut u32) { *status = with_device(stream, |_| 0) }
    fn cuEventCreate(event: &mut usize, _: u32) { *event = current() }
    fn cuEventDestroy_v2(event: usize) { with_device(event, |_| ()) }
    fn cuEventRecord(event: usize, stream: usize) { with_device(event, |_| assert_eq!(event, stream)) }
    fn cuEventQuery(event: usize) { with_device(event, |_| ()) }
    fn cuEventSynchronize(event: usize) {
        assert_eq!(CAPTURE_MODE.get(), RELAXED);
        with_device(event, |device| device.is_busy = false)
    }
    fn cuStreamGetCaptureInfo_v2() { unreachable!() }
    fn cuUserObjectCreate() { unreachable!() }
    fn cuGraphRetainUserObject() { unreachable!() }
    fn cuMemHostAlloc() { unreachable!() }
    fn cuMemFreeHost() { unreachable!() }
    fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) { (*free, *total) = (MEMORY_BYTES, MEMORY_BYTES) }
    fn cuStreamWaitEvent(stream: usize, event: usize, _: u32) { with_device(event, |_| assert_eq!(event, stream)) }
    fn cuMemAlloc_v2(address: &mut usize, bytes: usize) {
        let mut buffers = BUFFERS.lock().unwrap();
        let used: usize = buffers.values().map(|(_, contents)| contents.len()).sum();
        if used + bytes > MEMORY_BYTES { return 2; }
        let mut contents = vec![0; bytes];
        *address = contents.as_mut_ptr() as usize;
        buffers.insert(*address, (current(), contents));
    }
    fn cuMemFree_v2(address: usize) {
        assert_eq!(CAPTURE_MODE.get(), RELAXED);
        let (context, _) = BUFFERS.lock().unwrap().remove(&address).unwrap();
        with_device(context, |device| assert!(!device.is_busy));
    }
    fn cuMemcpyHtoDAsync_v2(target: *mut u8, source: *const u8, bytes: usize, stream: usize) {
        check_inside_buffer(target as usize, bytes);
        with_device(stream, |device| device.is_busy = true);
        target.copy_from(source, bytes);
    }
    fn cuMemcpyDtoHAsync_v2(target: *mut u8, source: *const u8, bytes: usize, stream: usize) {
        check_inside_buffer(source as usize, bytes);
        with_device(stream, |device| device.is_busy = true);
        target.copy_from(source, bytes);
    }
    fn cuLinkCreate_v2(_: u32, _: usize, _: usize, linker: &mut usize) {
        *linker = current();
        with_device(*linker, |device| device.modules += 1);
    }
    fn cuLinkAddData_v2(linker: usize, kind: u32, text: *const c_char, bytes: usize) {
        with_device(linker, |_| assert_eq!((kind, CStr::from_ptr(text).count_bytes() + 1), (1, bytes)))
    }
    fn cuLinkComplete(linker: usize, image: &mut &[u8; 4], bytes: &mut usize) {
        (*image, *bytes) = with_device(linker, |_| (b"\x7fELF", 4))
    }
    fn cuLinkDestroy(linker: usize) { with_device(linker, |device| device.modules -= 1) }
    fn cuModuleLoadData(module: &mut usize, image: &[u8; 4]) {
        assert_eq!(image, b"\x7fELF");
        *module = current();
        with_device(*module, |device| device.modules += 1);
    }
    fn cuModuleUnload(module: usize) {
        with_device(module, |device| { assert!(!device.is_busy); device.modules -= 1 })
    }
    fn cuModuleGetFunction(function: &mut usize, module: usize, name: *const c_char) {
        assert_eq!(CStr::from_ptr(name), c"copy");
        *function = module;
    }
    fn cuFuncSetAttribute(function: usize, which: u32, value: u32) {
        assert_eq!(which, 8);
        with_device(function, |device| device.shared_limit = value);
    }
    // The number of contexts and modules that are still held.
    fn mockHeld(count: &mut usize) {
        assert_eq!(CAPTURE_MODE.get(), 0, "the caller's capture mode was not restored");
        *count = DEVICES.lock().unwrap().iter().map(|device| device.retained + device.modules).sum();
        *count += BUFFERS.lock().unwrap().len();
    }
}

#[cfg(not(incomplete))]
export! {
    fn cuLaunchKernel(
        function: usize, _groups: u32, gy: u32, gz: u32, threads: u32, ty: u32, tz: u32,
        shared_bytes: u32, stream: usize, arguments: &[*const u8; 3], extra: usize
    ) {
        assert_eq!((function, threads, [gy, gz, ty, tz], extra), (stream, 32, [1; 4], 0));
        with_device(stream, |device| { assert!(shared_bytes <= device.shared_limit); device.is_busy = true });
        let target = *arguments[1].cast::<*mut u8>();
        check_inside_buffer(target as usize, 16);
        target.copy_from(arguments[2], 16);
    }
}
