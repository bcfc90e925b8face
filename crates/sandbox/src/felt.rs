//! Notes which lasting fault a call ran into, however deep down, so that the call log can name it.

use std::cell::RefCell;

pub const PROPAGATION_DELAY: &str = "propagation-delay";
pub const LAGGING_LIST: &str = "lagging-list";
pub const SHORT_PAGES: &str = "short-pages";

tokio::task_local! {
    static FELT: RefCell<Option<String>>;
}

/// Runs a call, and returns with its result the first fault that was noted.
pub async fn during<T>(call: impl Future<Output = T>) -> (T, Option<String>) {
    FELT.scope(RefCell::default(), async { (call.await, FELT.with(RefCell::take)) }).await
}

/// Does nothing outside a call.
pub fn note(fault: &str) {
    let _ = FELT.try_with(|felt| felt.replace_with(|first| first.take().or_else(|| Some(fault.to_owned()))));
}
