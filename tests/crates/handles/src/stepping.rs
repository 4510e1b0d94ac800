//! Runs code one instruction at a time, on x86-64 Linux. A lock that is free makes no system call,
//! so only its atomic instruction shows it.

#![allow(unsafe_code)]

use std::arch::asm;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SIGTRAP: i32 = 5;
const SA_SIGINFO: i32 = 4;
/// The word of a `ucontext_t` that has the address of the next instruction.
const NEXT_INSTRUCTION: usize = 21;

static WAITS: AtomicUsize = AtomicUsize::new(0);

#[repr(C)]
struct Action {
    handler: unsafe extern "C" fn(i32, usize, *const *const u8),
    mask: [u64; 16],
    flags: i32,
    restorer: usize,
}

unsafe extern "C" {
    fn sigaction(signal: i32, new: *const Action, old: *mut Action) -> i32;
}

unsafe extern "C" fn on_step(_: i32, _: usize, context: *const *const u8) {
    let byte = |at: usize| unsafe { *(*context.add(NEXT_INSTRUCTION)).add(at) };
    let is_prefix = |at: &usize| matches!(byte(*at), 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67);
    let at = (0..).take_while(is_prefix).count();
    let may_wait = match byte(at) {
        0xf0 => true,                       // `lock`
        0x86 | 0x87 => byte(at + 1) < 0xc0, // `xchg` with memory
        0x0f => byte(at + 1) == 0x05,       // `syscall`
        _ => false,
    };
    WAITS.fetch_add(may_wait.into(), Relaxed);
}

/// How many atomic updates and system calls `work` makes.
pub fn waits(work: impl FnOnce()) -> usize {
    let action = Action { handler: on_step, mask: [0; 16], flags: SA_SIGINFO, restorer: 0 };
    assert_eq!(unsafe { sigaction(SIGTRAP, &action, std::ptr::null_mut()) }, 0);
    // Bit 8 of the flags raises the signal after each instruction.
    unsafe { asm!("pushfq", "bts qword ptr [rsp], 8", "popfq") };
    work();
    unsafe { asm!("pushfq", "btr qword ptr [rsp], 8", "popfq") };
    WAITS.swap(0, Relaxed)
}
