//! One sandbox's folder.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Parts, ProcessId};
use crate::DIRECTORY_VARIABLE;
use crate::account::Key;

#[derive(Clone)]
pub struct Instance {
    pub directory: PathBuf,
}

/// What a daemon publishes when it is ready.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub endpoint: String,
    pub private_url: String,
    pub key: Key,
    pub parts: Parts,
    pub daemon: ProcessId,
}

impl Instance {
    pub fn locate() -> anyhow::Result<Self> {
        let directory = match std::env::var_os(DIRECTORY_VARIABLE).filter(|value| !value.is_empty()) {
            Some(chosen) => std::path::absolute(chosen)?,
            None => super::cache()?.join("sandbox"),
        };
        Ok(Self { directory })
    }

    /// All that lasts only while the daemon does. Nothing outside it is ever deleted.
    pub fn state(&self) -> PathBuf {
        self.directory.join("sandbox-state")
    }

    pub fn call_log(&self) -> PathBuf {
        self.directory.join("calls.jsonl")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.directory.join("daemon.log")
    }

    fn address_file(&self) -> PathBuf {
        self.state().join("address.json")
    }

    pub fn publish(&self, address: &Address) -> anyhow::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.state())?;
        file.write_all(&serde_json::to_vec(address)?)?;
        file.persist(self.address_file())?;
        Ok(())
    }

    pub fn running(&self) -> Option<Address> {
        let address: Address = serde_json::from_slice(&std::fs::read(self.address_file()).ok()?).ok()?;
        address.daemon.is_running().then_some(address)
    }
}
