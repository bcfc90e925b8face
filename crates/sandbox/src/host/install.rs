//! Installs the sandbox's parts into the user's cache, once.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::process::Command;

/// moto reads its wire formats from botocore, so that is pinned too. Small containers lack zone data.
const PYTHON_PACKAGES: [&str; 6] = [
    "moto==5.2.7",
    "boto3==1.45.11",
    "botocore==1.45.11",
    "PyYAML==6.0.5",
    "tzdata==2026.6",
    "py-rattler==0.30.0",
];
const CONDA_PACKAGES: [&str; 4] =
    ["etcd ==3.4.16", "kubernetes-server ==1.34.3", "kubernetes-client ==1.34.3", "kubernetes-helm ==4.2.0"];
const NEEDS_PYTHON: &str = "the sandbox needs `python3`, 3.10 or later, with its venv module";

#[derive(Clone, Deserialize, Serialize)]
pub struct Parts {
    root: PathBuf,
}

impl Parts {
    /// The folder is named after the pins, so releases with different ones do not disturb each other.
    pub fn locate() -> anyhow::Result<Self> {
        let pins = Sha256::digest(format!("{PYTHON_PACKAGES:?}{CONDA_PACKAGES:?}"));
        let name: String = hex::encode(pins).chars().take(12).collect();
        Ok(Self { root: super::cache()?.join("sandbox-parts").join(name) })
    }

    pub fn python(&self) -> PathBuf {
        self.root.join("python/bin/python")
    }

    pub fn tools(&self) -> PathBuf {
        self.root.join("tools/bin")
    }

    fn marker(&self) -> PathBuf {
        self.root.join("installed")
    }

    /// A virtual environment dies with the interpreter that it links to.
    fn is_installed(&self) -> bool {
        self.marker().exists() && self.python().exists()
    }

    pub async fn install(&self) -> anyhow::Result<()> {
        if self.is_installed() {
            return Ok(());
        }
        std::fs::create_dir_all(&self.root)
            .with_context(|| format!("cannot create {}", self.root.display()))?;
        let lock = super::exclusive(&self.root.join("install.lock")).await?;
        if self.is_installed() {
            return Ok(());
        }
        // Neither kind of environment can be moved, so they are built in place and marked when whole.
        let [environment, tools, downloads] =
            ["python", "tools", "downloads"].map(|name| self.root.join(name));
        let _ = std::fs::remove_file(self.marker());
        for unfinished in [&environment, &tools, &downloads] {
            super::remove_folder(unfinished)?;
        }
        eprintln!("Installing the sandbox's parts into {}. This happens once.", self.root.display());
        let step = async |title: &str, command: &mut Command| {
            eprintln!("  {title}");
            // As the child's input, the lock is held until it ends, even if this process is killed.
            command.stdin(lock.try_clone()?).stdout(Stdio::from(std::io::stderr())).kill_on_drop(true);
            let status = command.status().await?;
            ensure!(status.success(), "it ended with {status}");
            Ok(())
        };
        let check = "import sys, venv; sys.exit(sys.version_info < (3, 10) or venv.main(sys.argv[1:]))";
        step(
            "[1/3] a Python environment",
            Command::new("python3").args(["-I", "-c", check]).arg(&environment),
        )
        .await
        .context(NEEDS_PYTHON)?;
        let pip = ["-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"];
        step("[2/3] moto, from PyPI", Command::new(self.python()).args(pip).args(PYTHON_PACKAGES))
            .await
            .context("pip could not install the sandbox's Python packages")?;
        let mut conda = Command::new(self.python());
        conda
            .args(["-I", "-c", super::python::INSTALL_TOOLS])
            .args([&tools, &downloads])
            .args(CONDA_PACKAGES);
        step("[3/3] etcd, Kubernetes, kubectl and helm, from conda-forge", &mut conda)
            .await
            .context("could not install the sandbox's conda-forge packages")?;
        super::remove_folder(&downloads)?;
        Ok(std::fs::write(self.marker(), "")?)
    }
}
