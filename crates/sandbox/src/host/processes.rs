//! Records each process of an instance, so that they can be ended even after the daemon was killed.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};

use super::Instance;

/// Ids are reused, but not with the same start time.
#[derive(Deserialize, PartialEq, Serialize)]
pub struct ProcessId {
    pid: u32,
    started: String,
}

impl ProcessId {
    pub fn own() -> anyhow::Result<Self> {
        Self::of(std::process::id()).context("cannot read this process's start time")
    }

    /// None once the process has ended, even if it is not yet reaped.
    fn of(pid: u32) -> Option<Self> {
        let (state, started) = if Path::new("/proc/self/stat").exists() {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
            let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
            let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
            (fields.next()?.to_owned(), format!("{} {}", boot.trim(), fields.nth(18)?))
        } else {
            let mut ps = std::process::Command::new("ps");
            ps.env("LC_ALL", "C").env("TZ", "UTC").args(["-o", "state=,lstart=", "-p", &pid.to_string()]);
            let output = String::from_utf8(ps.output().ok()?.stdout).ok()?;
            let (state, started) = output.trim().split_once(' ')?;
            (state.to_owned(), started.trim().to_owned())
        };
        (!state.starts_with('Z')).then_some(Self { pid, started })
    }

    pub fn is_running(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }
}

/// A child of the daemon, which is killed when this is dropped.
pub struct Process {
    pub child: Child,
}

impl Process {
    pub fn spawn(instance: &Instance, command: &mut Command) -> anyhow::Result<Self> {
        let program = command.as_std().get_program().to_owned();
        let child =
            command.kill_on_drop(true).spawn().with_context(|| format!("cannot start {program:?}"))?;
        record(instance, &child)?;
        Ok(Self { child })
    }
}

fn records(instance: &Instance) -> PathBuf {
    instance.state().join("processes")
}

pub fn record(instance: &Instance, child: &Child) -> anyhow::Result<()> {
    if let Some(id) = child.id().and_then(ProcessId::of) {
        std::fs::create_dir_all(records(instance))?;
        std::fs::write(records(instance).join(id.pid.to_string()), serde_json::to_vec(&id)?)?;
    }
    Ok(())
}

fn still_running(instance: &Instance) -> Vec<ProcessId> {
    let files = std::fs::read_dir(records(instance)).into_iter().flatten().flatten();
    let recorded = files.filter_map(|file| serde_json::from_slice(&std::fs::read(file.path()).ok()?).ok());
    recorded.filter(ProcessId::is_running).collect()
}

/// Nothing in a sandbox outlives it, so there is nothing to shut down gently.
pub async fn end_all(instance: &Instance) -> anyhow::Result<()> {
    let started = Instant::now();
    loop {
        let running = still_running(instance);
        if running.is_empty() {
            return Ok(());
        }
        let pids: Vec<_> = running.iter().map(|id| id.pid).collect();
        ensure!(started.elapsed() < Duration::from_secs(20), "the sandbox's processes {pids:?} do not end");
        for pid in pids.into_iter().filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)) {
            // It may have just ended by itself.
            let _ = kill_process(pid, Signal::KILL);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn ends_its_own_processes_but_not_one_that_took_over_an_id() {
        let folder = tempfile::tempdir().unwrap();
        let instance = Instance { directory: folder.path().to_owned() };
        let sleeper = || Process::spawn(&instance, Command::new("sleep").arg("60")).unwrap();
        let (mut own, mut successor) = (sleeper(), sleeper());
        let earlier = ProcessId { pid: successor.child.id().unwrap(), started: "long ago".into() };
        let file = records(&instance).join(earlier.pid.to_string());
        std::fs::write(file, serde_json::to_vec(&earlier).unwrap()).unwrap();

        end_all(&instance).await.unwrap();

        assert!(!own.child.wait().await.unwrap().success());
        assert!(successor.child.try_wait().unwrap().is_none());
    }
}
