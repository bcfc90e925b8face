//! What the sandbox keeps on this machine: installed parts, an instance's folder and its processes.

mod install;
mod instance;
pub mod lifecycle;
mod processes;
pub mod python;

use std::fs::File;
use std::path::Path;

use anyhow::Context;

pub use install::Parts;
pub use instance::{Address, Instance};
pub use processes::{Process, ProcessId};

/// Waits for a lock that lasts until the file is dropped or its process dies.
async fn exclusive(path: &Path) -> anyhow::Result<File> {
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
}

fn remove_folder(path: &Path) -> anyhow::Result<()> {
    match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// The end of a log, for an error message.
pub fn last_lines(log: &Path) -> String {
    let text = std::fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    lines.rchunks(10).next().unwrap_or_default().join("\n")
}

fn cache() -> anyhow::Result<std::path::PathBuf> {
    use etcetera::BaseStrategy;
    Ok(etcetera::choose_base_strategy()?.cache_dir().join("eksact"))
}
