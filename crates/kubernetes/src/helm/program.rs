//! Finds helm and runs it, so that it never outlives this process.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use eksact_engine::{Context, Failure, Result};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

const OLDEST_MAJOR: u32 = 4;
/// These would override the kubeconfig, store releases where no plan looks, or log values.
const UNWANTED_VARIABLES: [&str; 4] = ["HELM_KUBE", "HELM_DRIVER", "HELM_NAMESPACE", "HELM_DEBUG"];
/// Leads helm's process group. A line of input asks the group to stop. The end of input, which comes
/// however this process ends, removes the folder and kills the group.
const GUARD: &str =
    r#"trap '' TERM; while read -r _; do kill -s TERM 0; done; rm -rf -- "$0"; kill -s KILL 0"#;
const KUBECONFIG: &str = "kubeconfig";
/// Lines that say nothing, or advise what a user of eksact cannot do.
const CHATTER: [&str; 3] = ["Use --debug flag", "Hang tight", "...Unable to get an update"];
const MOST_LINES: usize = 12;

/// The first helm on PATH, or else `fallback`, whichever is new enough.
pub(super) async fn find(fallback: Option<&Path>) -> Result<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&search_path).filter(|folder| folder.is_absolute());
    let on_path = folders.map(|folder| folder.join("helm")).find(|path| path.is_file());
    let mut problem = None;
    for program in on_path.as_deref().into_iter().chain(fallback.filter(|path| path.is_file())) {
        let version = Call::new(program, &["version"])?.flag("template", "{{.Version}}").run(None).await;
        let major = |text: &str| text.trim().trim_start_matches('v').split('.').next()?.parse::<u32>().ok();
        let fault = match version {
            Ok(version) if major(&version).is_some_and(|major| major >= OLDEST_MAJOR) => {
                return Ok(program.into());
            }
            Ok(version) => format!("is version {}", version.trim()),
            Err(failure) => format!("does not run: {}", failure.message),
        };
        problem.get_or_insert(format!("{} {fault}", program.display()));
    }
    let problem = problem.unwrap_or_else(|| "there is no helm on PATH".into());
    Err(Failure::new(format!("charts need helm {OLDEST_MAJOR} or later, and {problem}"))
        .hint("Install it from https://helm.sh, or run `eksact sandbox up` once, which fetches a copy."))
}

/// One run of helm. Text from the file is only ever a flag's value or an operand after `--`.
pub(super) struct Call {
    command: Command,
    operation: String,
    operands: Vec<OsString>,
    input: String,
    folder: TempDir,
}

impl Call {
    pub fn new(program: &Path, words: &[&'static str]) -> Result<Self> {
        let (mut command, folder) = (Command::new(program), private_folder()?);
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in
            names.filter(|name| UNWANTED_VARIABLES.iter().any(|it| name.to_string_lossy().starts_with(it)))
        {
            command.env_remove(name);
        }
        // Until a call is given the cluster, it has none, whatever the user's own kubeconfig says.
        command.args(words).env("KUBECONFIG", folder.path().join(KUBECONFIG));
        command.env("KUBECACHEDIR", folder.path().join("cache"));
        let operation = format!("helm {}", words.join(" "));
        Ok(Self { command, operation, operands: Vec::new(), input: String::new(), folder })
    }

    pub fn flag(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        let mut flag = OsString::from(format!("--{name}="));
        flag.push(value);
        self.command.arg(flag);
        self
    }

    pub fn switch(mut self, name: &'static str, is_on: bool) -> Self {
        self.command.args(is_on.then(|| format!("--{name}")));
        self
    }

    pub fn operand(mut self, operand: impl Into<OsString>) -> Self {
        self.operands.push(operand.into());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: String) -> Self {
        self.input = input;
        self
    }

    /// Only the user can read it, and it goes when the call ends.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join(KUBECONFIG)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder().join(name);
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, text));
        written.map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))?;
        Ok(path)
    }

    /// Returns helm's output. With a `cx`, helm is asked to stop when the run is.
    pub async fn run(self, cx: Option<&Context>) -> Result<String> {
        let Self { mut command, operation, operands, input, folder } = self;
        let failure = |message| Failure { operation: Some(operation.clone()), ..Failure::new(message) };
        let (mut guard, mut helm) = start(command.arg("--").args(operands), folder.path())
            .map_err(|error| failure(format!("it cannot be started: {error}")))?;
        let stdin = helm.stdin.take();
        // If helm does not read it all, its own error says why.
        let feed = async { stdin?.write_all(input.as_bytes()).await.ok() };
        let mut finished = std::pin::pin!(async { tokio::join!(feed, helm.wait_with_output()).1 });
        let output = tokio::select! {
            output = &mut finished => output,
            stopped = until_stopped(cx, &operation) => {
                if let Some(orders) = &mut guard.stdin {
                    drop(orders.write_all(b"\n").await);
                }
                drop(finished.await);
                return Err(stopped.hint("Run the same command again to pick up from here."));
            }
        };
        // Waiting closes its input.
        drop(guard.wait().await);
        let output = output.map_err(|error| failure(error.to_string()))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let said = [output.stderr, output.stdout].map(|stream| String::from_utf8_lossy(&stream).into_owned());
        Err(failure(complaint(&said.concat()).unwrap_or_else(|| output.status.to_string())))
    }
}

/// Cuts a message short. Mask it first, since half a secret cannot be recognised.
pub(super) fn shorten(message: &str) -> String {
    let mut lines = message.lines();
    let shown = Vec::from_iter(lines.by_ref().take(MOST_LINES)).join("\n");
    match lines.count() {
        0 => shown,
        more => format!("{shown}\n({more} more lines)"),
    }
}

pub(super) fn private_folder() -> Result<TempDir> {
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("eksact-helm-").permissions(permissions).tempdir();
    folder.map_err(|error| {
        Failure::new(format!("cannot make a temporary folder: {error}")).hint("Check TMPDIR.")
    })
}

fn start(helm: &mut Command, folder: &Path) -> std::io::Result<(Child, Child)> {
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", GUARD]).arg(folder).process_group(0);
    let guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let group = guard.id().and_then(|id| i32::try_from(id).ok()).ok_or(std::io::ErrorKind::NotFound)?;
    helm.process_group(group).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok((guard, helm.spawn()?))
}

async fn until_stopped(cx: Option<&Context>, operation: &str) -> Failure {
    let Some(cx) = cx else { return std::future::pending().await };
    loop {
        if let Err(failure) = cx.pause(operation).await {
            return failure;
        }
    }
}

/// Helm's error, without the log lines before it.
fn complaint(said: &str) -> Option<String> {
    let start =
        said.match_indices("Error: ").find(|(at, _)| *at == 0 || said.as_bytes().get(at - 1) == Some(&b'\n'));
    let error = start.and_then(|(at, word)| said.get(at + word.len()..)).unwrap_or(said);
    let error = error.trim_start_matches("INSTALLATION FAILED: ").trim_start_matches("UPGRADE FAILED: ");
    let is_chatter = |line: &&str| line.trim().is_empty() || CHATTER.iter().any(|it| line.starts_with(it));
    let lines = error
        .lines()
        .filter(|line| !is_chatter(line))
        .map(|line| line.replace(" (try 'helm repo update')", ""));
    Some(Vec::from_iter(lines).join("\n")).filter(|message| !message.is_empty())
}
