//! Why a command ends without success.

use std::process::ExitCode;

use eksact_engine::Failure;
use eksact_spec::document::Report;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug)]
pub enum Error {
    /// Problems that have a place in the platform file.
    File(Report),
    General(Failure),
    /// Failures, each with the resource that it concerns.
    Resources(Vec<(String, Failure)>),
    Interrupted,
}

impl Error {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Failure::new(message).hint(hint).into()
    }

    pub fn exit_code(&self) -> ExitCode {
        if matches!(self, Self::Interrupted) { INTERRUPTED.into() } else { ExitCode::FAILURE }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::General(failure)
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self::File(report)
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Failure::new(format!("{error:#}")).into()
    }
}
