//! Holds the platform's lock around some work, and frees it however the work ends.

use eksact_aws::Arn;
use eksact_aws::store::Lease;
use eksact_engine::Failure;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::error::{Error, INTERRUPTED, Result};
use crate::output::error::warn;
use crate::output::{Line, say, style};

/// `work` gets a token that is cancelled when it must stop: on Ctrl-C, or when the lock is lost.
pub async fn with_lock(
    session: &Session,
    caller: &Arn,
    command: &str,
    work: impl AsyncFnOnce(CancellationToken) -> Result<()>,
) -> Result<()> {
    let interrupted =
        watch_signals().map_err(|error| Failure::new(format!("cannot watch for Ctrl-C: {error}")))?;
    let stop = interrupted.child_token();
    let lease = Lease::acquire(&session.aws, caller.to_string(), command, stop.clone()).await?;
    let result = work(stop.clone()).await;
    if let Err(failure) = lease.release().await {
        warn("the lock was not freed", &failure.hint("It expires within two minutes."));
    }
    match result {
        Err(_) if interrupted.is_cancelled() => Err(Error::Interrupted),
        Err(_) if stop.is_cancelled() => Err(Error::new(
            "this run stopped because it lost the platform's lock",
            "Somebody ran `eksact unlock`, or the lock could not be renewed. Run the same command again.",
        )),
        other => other,
    }
}

/// The first signal asks for an orderly stop. The second ends the process, which a rerun recovers from.
fn watch_signals() -> std::io::Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let interrupted = CancellationToken::new();
    let token = interrupted.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if token.is_cancelled() {
                std::process::exit(INTERRUPTED.into());
            }
            token.cancel();
            let message = "Stopping once the requests in flight have ended. Ctrl-C again to quit at once.";
            say([Line::styled(style::CAUTION, message)]);
        }
    });
    Ok(interrupted)
}
