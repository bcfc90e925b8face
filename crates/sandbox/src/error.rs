//! An error as AWS reports it.

use serde::{Deserialize, Serialize};

pub type AwsResult<T> = Result<T, AwsError>;

#[derive(Clone, Debug, Deserialize, Serialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct AwsError {
    pub code: String,
    pub message: String,
    pub status: u16,
}

impl AwsError {
    pub fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), status }
    }

    pub fn unsupported(what: &str) -> Self {
        Self::new(400, "UnsupportedOperation", format!("The eksact sandbox does not support {what}."))
    }
}

/// A fault of the sandbox's own. It is a 400, since a retry would only hide it.
impl From<anyhow::Error> for AwsError {
    fn from(error: anyhow::Error) -> Self {
        Self::new(400, "SandboxFailure", format!("The eksact sandbox failed: {error:#}"))
    }
}
