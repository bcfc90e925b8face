//! The Rust end of `reader.py`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::table::Table;
use crate::support::Rig;

pub struct Reader {
    python: Child,
    answers: Lines<BufReader<ChildStdout>>,
    is_stale: bool,
}

impl Reader {
    pub fn start(rig: &Rig) -> Self {
        let shell = rig.with_credentials_of("sandbox");
        let mut command = shell.command(&shell.env["EKSACT_SANDBOX_PYTHON"]);
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sandbox/keys");
        command.arg("-B").arg(format!("{folder}/reader.py")).args([Table::PLATFORM, &rig.region]);
        let mut python = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(python.stdout.take().unwrap()).lines(), python, is_stale: false }
    }

    /// Rows share AWS's replies until this is called.
    pub fn forget(&mut self) {
        self.is_stale = true;
    }

    pub fn query(&mut self, query: &str, subject: &Value) -> Result<Value, String> {
        let question = json!([query, subject, std::mem::take(&mut self.is_stale)]);
        writeln!(self.python.stdin.as_ref().unwrap(), "{question}").unwrap();
        serde_json::from_str(&self.answers.next().expect("reader.py has ended").unwrap()).unwrap()
    }
}

impl Drop for Reader {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        drop(self.python.wait());
    }
}
