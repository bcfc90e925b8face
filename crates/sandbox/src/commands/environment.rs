//! The output of `sandbox env`.

use crate::DIRECTORY_VARIABLE;
use crate::account::{HOME_REGION, Key};
use crate::host::{Address, Instance};

/// Each of these would send a client elsewhere, or sign it in as somebody else.
fn interferes(name: &str) -> bool {
    const NAMES: [&str; 7] = [
        "AWS_DEFAULT_PROFILE",
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
        "AWS_PROFILE",
        "AWS_SECURITY_TOKEN",
        "AWS_SESSION_TOKEN",
        "AWS_USE_DUALSTACK_ENDPOINT",
        "AWS_USE_FIPS_ENDPOINT",
    ];
    let is_identifier = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    NAMES.contains(&name) || (name.starts_with("AWS_ENDPOINT_URL_") && is_identifier)
}

pub fn exports(instance: &Instance, address: &Address, key: &Key) -> Vec<String> {
    let [directory, tools, python] =
        [instance.directory.clone(), address.parts.tools(), address.parts.python()]
            .map(|path| path.to_string_lossy().into_owned());
    let mut variables = vec![
        ("AWS_ENDPOINT_URL", address.endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", &key.access_key_id),
        ("AWS_SECRET_ACCESS_KEY", &key.secret_access_key),
    ];
    variables.extend(key.session_token.as_deref().map(|token| ("AWS_SESSION_TOKEN", token)));
    variables.extend([
        ("AWS_REGION", HOME_REGION),
        ("AWS_DEFAULT_REGION", HOME_REGION),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        (DIRECTORY_VARIABLE, &directory),
        ("EKSACT_TOOLS", &tools),
        ("EKSACT_SANDBOX_PYTHON", &python),
    ]);
    // Clients take an empty profile name for a real one, so these are unset and not blanked.
    let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let stale = inherited.filter(|name| interferes(name) && variables.iter().all(|(set, _)| set != name));
    let exports = variables.iter().map(|(name, value)| format!("export {name}={}", quoted(value)));
    stale.map(|name| format!("unset {name}")).chain(exports).collect()
}

fn quoted(value: &str) -> String {
    match value.chars().all(|letter| letter.is_ascii_alphanumeric() || "/:._-+".contains(letter)) {
        true => value.to_owned(),
        false => format!("'{}'", value.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_any_value() {
        for value in ["http://127.0.0.1:1", "it's a $HOME `x` \"y\" \\"] {
            let script = format!("export V={}; printf %s \"$V\"", quoted(value));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, value.as_bytes());
        }
    }
}
