//! Parallel work under Cargo's jobserver.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock, mpsc};
use std::thread;

use crate::base::Result;
use jobserver::Client;

static JOBSERVER: LazyLock<Option<Client>> = LazyLock::new(|| {
    // SAFETY: this runs once, and it checks that the inherited descriptors are pipes.
    let inherited = unsafe { Client::from_env_ext(true) }.client;
    inherited.or_else(|_| Client::new(most_jobs() - 1)).ok()
});

fn most_jobs() -> usize {
    let from_cargo = std::env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    from_cargo.or(thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// Maps `work` over `items` on as many threads as there are job tokens. The results keep the
/// order of the items, and a failure has the diagnostics of every item that failed.
pub fn in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results: Vec<OnceLock<Result<R>>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(position) else { break };
            results[position].get_or_init(|| work(item));
        }
    };
    with_helpers(items.len().min(most_jobs()).saturating_sub(1), drain);

    let (mut done, mut errors) = (Vec::new(), Vec::new());
    for result in results.into_iter().filter_map(OnceLock::into_inner) {
        match result {
            Ok(value) => done.push(value),
            Err(found) => errors.push(found),
        }
    }
    if errors.is_empty() { Ok(done) } else { Err(errors.concat()) }
}

/// Runs `drain` here, on this process's own token, and on each helper that gets a token in time.
fn with_helpers(helpers: usize, drain: impl Fn() + Sync) {
    let (sender, tokens) = mpsc::channel();
    let tokens = Mutex::new(tokens);
    thread::scope(|scope| {
        let supplier = JOBSERVER
            .clone()
            .and_then(|client| client.into_helper_thread(move |token| drop(sender.send(token))).ok());
        for supplier in supplier.iter().cycle().take(helpers) {
            supplier.request_token();
            scope.spawn(|| {
                let token = tokens.lock().ok().and_then(|tokens| tokens.recv().ok());
                if let Some(Ok(_held)) = token {
                    drain();
                }
            });
        }
        drain();
        // Closing the channel releases the helpers that still wait.
        drop(supplier);
    });
}
