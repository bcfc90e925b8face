//! `kubeconfig`, and the `token` that its contexts call.

use std::path::Path;

use eksact_aws::Arn;
use eksact_engine::{Failure, Platform};
use eksact_kubernetes::kubeconfig::{self, Entry};
use serde_json::{Value as Json, json};

use crate::arguments::{Cloud, Kubeconfig, Token, command_line};
use crate::error::{Error, Result};
use crate::output::{self, Line, say, summary};
use crate::run::{Session, connect, endpoint_of, token_arguments};

pub async fn kubeconfig(arguments: Kubeconfig, cloud: &Cloud) -> Result<()> {
    let Kubeconfig { source, out, context, role_arn } = arguments;
    let session = Session::open(&source, cloud).await?;
    let (cluster, region) = (session.file.cluster_name(), session.file.region.as_str());
    let (caller, endpoint) = tokio::join!(session.identify(), endpoint_of(&session.aws));
    let caller = caller?;
    let endpoint = endpoint?.ok_or_else(|| {
        let message =
            format!("there is no running cluster {cluster} in account {}, region {region}", caller.account());
        Error::new(message, format!("Run `{}` first.", session.command_line("apply")))
    })?;

    let place = if cloud.sandbox { "sandbox" } else { caller.account() };
    let context = context.unwrap_or_else(|| format!("{cluster}.{region}.{place}"));
    let mut args = token_arguments(&session.file, cloud);
    args.extend(role_arn.into_iter().flat_map(|arn| ["--role-arn".to_owned(), arn]));
    let entry = Entry {
        context: context.clone(),
        endpoint,
        command: own_command()?,
        args,
        env: environment(&session, cloud),
    };

    let is_default = out.is_none();
    let homeless = || Error::new("neither KUBECONFIG nor HOME is set", "Name a file with --out.");
    let path = out.or_else(kubeconfig::default_path).ok_or_else(homeless)?;
    kubeconfig::merge(&path, &entry)?;
    let path = path.display().to_string();
    say([Line::new(format!("The current context of {path} is now {context}."))]);
    let choice = if is_default { Vec::new() } else { vec!["--kubeconfig".to_owned(), path] };
    summary::next(&command_line("kubectl get nodes", choice));
    Ok(())
}

pub async fn token(arguments: Token, cloud: &Cloud) -> Result<()> {
    let Token { cluster, region, role_arn } = arguments;
    let (aws, _) = connect(cloud, Platform { name: cluster.clone(), region }, &cluster).await?;
    let token = aws.cluster_token(role_arn.map(Arn::from).as_ref()).await?;
    output::json_line(json!({
        "apiVersion": requested_version().unwrap_or_else(|| "client.authentication.k8s.io/v1beta1".into()),
        "kind": "ExecCredential",
        "status": {"token": token.bearer, "expirationTimestamp": format!("{:.0}", token.expires)},
    }))
}

/// A client refuses a credential in any version but the one that its kubeconfig names.
fn requested_version() -> Option<Json> {
    let request: Json = serde_json::from_str(&std::env::var("KUBERNETES_EXEC_INFO").ok()?).ok()?;
    request.get("apiVersion").cloned()
}

/// What makes `token` sign in as this run did, from any shell.
fn environment(session: &Session, cloud: &Cloud) -> Vec<(String, String)> {
    const PROFILE: &str = "AWS_PROFILE";
    let variable = match &session.sandbox {
        Some(directory) => Some((eksact_sandbox::DIRECTORY_VARIABLE, directory.display().to_string())),
        None if cloud.profile.is_none() => std::env::var(PROFILE).ok().map(|profile| (PROFILE, profile)),
        None => None,
    };
    variable.map(|(name, value)| (name.to_owned(), value)).into_iter().collect()
}

/// The bare name where PATH leads to this program, since that survives an upgrade that moves it.
fn own_command() -> Result<String> {
    const NAME: &str = "eksact";
    let program = std::env::current_exe().and_then(|path| path.canonicalize());
    let program =
        program.map_err(|error| Failure::new(format!("cannot find this program's path: {error}")))?;
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&search_path).filter(|folder| Path::is_absolute(folder));
    let found = folders.filter_map(|folder| folder.join(NAME).canonicalize().ok()).next();
    Ok(if found.as_ref() == Some(&program) { NAME.to_owned() } else { program.display().to_string() })
}
