//! Runs calls that may crash or hang in a child process.

use std::fmt;
use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// How a child ended before its work was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// It used up the processor time of [`Child::allow`].
    TimedOut,
    Signal(i32),
    /// A panic or a sanitizer's report, which went to standard error.
    Exit(i32),
}

/// The child's side: it sends messages of type `T` to its parent.
pub struct Child<T> {
    pipe: PipeWriter,
    message: PhantomData<fn(T)>,
}

impl<T: Serialize> Child<T> {
    pub fn send(&self, message: &T) {
        let line = serde_json::to_string(message).expect("messages are plain data") + "\n";
        (&self.pipe).write_all(line.as_bytes()).expect("the parent reads until the child ends");
    }

    /// From now on, the child ends after this much processor time.
    pub fn allow(&self, time: Duration) {
        let it_value = libc::timeval { tv_sec: time.as_secs() as _, tv_usec: time.subsec_micros() as _ };
        let timer = libc::itimerval { it_interval: libc::timeval { tv_sec: 0, tv_usec: 0 }, it_value };
        // SAFETY: `timer` is valid, and the old value is not asked for.
        unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
    }
}

/// What this process has used, which other processes do not add to.
pub(super) fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Runs `work` in a copy of this process and passes what it sends to `receive`. The copy has no
/// other thread, so threaded variants need [`with_threads`](super::with_threads) there.
pub fn isolate<T: Serialize + DeserializeOwned>(
    work: impl FnOnce(&Child<T>),
    mut receive: impl FnMut(T),
) -> Result<(), Death> {
    // A child of another thread that inherited the write end would keep this pipe open.
    static FORKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let forking = FORKING.lock();
    let (reader, pipe) = std::io::pipe().expect("a pipe can be opened");
    // SAFETY: the child runs `work` and leaves by `_exit`, without returning to the caller.
    let pid = unsafe { libc::fork() };
    assert!(pid >= 0, "cannot start a process: {}", std::io::Error::last_os_error());
    if pid == 0 {
        let child = Child { pipe, message: PhantomData };
        let finished = catch_unwind(AssertUnwindSafe(|| work(&child)));
        // SAFETY: `_exit` has no precondition.
        unsafe { libc::_exit(if finished.is_ok() { 0 } else { 101 }) };
    }
    drop((pipe, forking));
    for line in BufReader::new(reader).lines().map_while(Result::ok) {
        if let Ok(message) = serde_json::from_str(&line) {
            receive(message);
        }
    }
    let mut status = 0;
    // SAFETY: `pid` is a child of this process that nothing else waits for.
    unsafe { libc::waitpid(pid, &mut status, 0) };
    match (libc::WIFSIGNALED(status), libc::WTERMSIG(status), libc::WEXITSTATUS(status)) {
        (true, libc::SIGPROF, _) => Err(Death::TimedOut),
        (true, signal, _) => Err(Death::Signal(signal)),
        (false, _, 0) => Ok(()),
        (false, _, code) => Err(Death::Exit(code)),
    }
}

impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Death::TimedOut => write!(f, "ran out of time"),
            Death::Signal(libc::SIGSEGV | libc::SIGBUS) => {
                write!(f, "crashed on an access outside its memory")
            }
            Death::Signal(signal) => write!(f, "crashed with signal {signal}"),
            Death::Exit(code) => write!(f, "ended the process with status {code}"),
        }
    }
}
