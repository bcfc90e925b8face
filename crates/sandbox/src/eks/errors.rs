//! EKS's exceptions.

use crate::error::AwsError;

pub fn invalid(message: impl Into<String>) -> AwsError {
    AwsError::new(400, "InvalidParameterException", message)
}

pub fn invalid_request(message: impl Into<String>) -> AwsError {
    AwsError::new(400, "InvalidRequestException", message)
}

pub fn not_found(message: impl Into<String>) -> AwsError {
    AwsError::new(404, "ResourceNotFoundException", message)
}

pub fn in_use(message: impl Into<String>) -> AwsError {
    AwsError::new(409, "ResourceInUseException", message)
}

pub fn over_limit(message: impl Into<String>) -> AwsError {
    AwsError::new(400, "ResourceLimitExceededException", message)
}

/// Like `ensure!`, with one of the functions above: `require!(holds, invalid, "format", ...)`.
macro_rules! require {
    ($holds:expr, $exception:path, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($exception(format!($($message)+)));
        }
    };
}
pub(super) use require;
