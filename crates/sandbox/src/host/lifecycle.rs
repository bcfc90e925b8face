//! Starts and stops an instance's daemon.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tokio::process::Command;

use super::{Address, Instance, Parts, processes};
use crate::DIRECTORY_VARIABLE;

const START_LIMIT: Duration = Duration::from_secs(120);

pub async fn up(instance: &Instance) -> anyhow::Result<Address> {
    if let Some(address) = instance.running() {
        return Ok(address);
    }
    Parts::locate()?.install().await?;
    let directory = &instance.directory;
    std::fs::create_dir_all(directory).with_context(|| format!("cannot create {}", directory.display()))?;
    let _turn = take_turn(instance).await?;
    if let Some(address) = instance.running() {
        return Ok(address);
    }
    clear(instance).await?;
    DirBuilder::new().mode(0o700).create(instance.state())?;
    let started = start_daemon(instance).await;
    if started.is_err() {
        clear(instance).await?;
    }
    started
}

/// Returns whether there was anything to stop.
pub async fn down(instance: &Instance) -> anyhow::Result<bool> {
    if !instance.state().exists() {
        return Ok(false);
    }
    let _turn = take_turn(instance).await?;
    clear(instance).await?;
    Ok(true)
}

async fn take_turn(instance: &Instance) -> anyhow::Result<File> {
    super::exclusive(&instance.directory.join("sandbox.lock")).await
}

async fn clear(instance: &Instance) -> anyhow::Result<()> {
    processes::end_all(instance).await?;
    super::remove_folder(&instance.state())
}

async fn start_daemon(instance: &Instance) -> anyhow::Result<Address> {
    let log = instance.daemon_log();
    let mut daemon = Command::new(std::env::current_exe()?)
        .args(["sandbox", "serve"])
        .env(DIRECTORY_VARIABLE, &instance.directory)
        .current_dir(&instance.directory)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log)?)
        .spawn()
        .context("cannot start the sandbox's daemon")?;
    processes::record(instance, &daemon)?;
    let started = Instant::now();
    while daemon.try_wait()?.is_none() && started.elapsed() < START_LIMIT {
        if let Some(address) = instance.running() {
            return Ok(address);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    bail!("the sandbox did not start. {} ends:\n{}", log.display(), super::last_lines(&log))
}
