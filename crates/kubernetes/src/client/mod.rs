//! The connection to the platform's cluster: made on first use, and renewed with its token.

mod errors;

use std::net::IpAddr;
use std::time::{Duration, Instant};

use eksact_engine::{Failure, Result};
use futures::future::BoxFuture;
use kube::config::Kubeconfig;
use kube::{Client, Config};
use serde_json::json;
use tokio::sync::Mutex;

/// EKS accepts a token for 15 minutes.
const TOKEN_LIFE: Duration = Duration::from_secs(4 * 60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Also how long a step retries a silent API, so that it gives up within 30 seconds in all.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(14);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub url: String,
    /// In base64, as EKS gives it.
    pub certificate_authority: String,
}

/// Says where the cluster is and proves who is calling, so that this crate needs no AWS client.
pub trait ClusterSource: Send + Sync + 'static {
    /// None while the cluster does not exist. It is then asked again on the next request.
    fn endpoint(&self) -> BoxFuture<'_, Result<Option<Endpoint>>>;

    /// A newly signed bearer token.
    fn token(&self) -> BoxFuture<'_, Result<String>>;
}

pub struct Cluster {
    source: Box<dyn ClusterSource>,
    session: Mutex<Option<Session>>,
}

#[derive(Clone)]
struct Session {
    client: Client,
    url: String,
    signed: Instant,
}

impl Cluster {
    pub fn new(source: impl ClusterSource) -> Cluster {
        Cluster { source: Box::new(source), session: Mutex::new(None) }
    }

    /// Sends a request. None if the cluster, or the object asked for, does not exist.
    pub(crate) async fn maybe<T, F>(
        &self,
        operation: &str,
        request: impl Fn(Client) -> F,
    ) -> Result<Option<T>>
    where
        F: Future<Output = kube::Result<T>>,
    {
        match self.send(operation, request).await {
            Err(failure) if failure.has_code("NotFound") => Ok(None),
            other => other,
        }
    }

    /// Sends a request that only an existing cluster can answer.
    pub(crate) async fn call<T, F>(&self, operation: &str, request: impl Fn(Client) -> F) -> Result<T>
    where
        F: Future<Output = kube::Result<T>>,
    {
        self.send(operation, request).await?.ok_or_else(|| errors::no_cluster(operation))
    }

    /// Sends a request. None if the cluster does not exist.
    pub(crate) async fn send<T, F>(&self, operation: &str, request: impl Fn(Client) -> F) -> Result<Option<T>>
    where
        F: Future<Output = kube::Result<T>>,
    {
        let mut may_renew = true;
        loop {
            let Some(Session { client, url, .. }) = self.session().await? else { return Ok(None) };
            let cause = match tokio::time::timeout(REQUEST_TIMEOUT, request(client)).await {
                Ok(Ok(reply)) => return Ok(Some(reply)),
                Ok(Err(kube::Error::Api(status))) if status.code == 401 && may_renew => {
                    may_renew = false;
                    self.forget_session().await;
                    continue;
                }
                Ok(Err(kube::Error::Api(status))) => return Err(errors::refusal(operation, &status)),
                Ok(Err(error @ (kube::Error::Service(_) | kube::Error::HyperError(_)))) => {
                    errors::root_cause(&error)
                }
                Ok(Err(error)) => return Err(errors::malformed(operation, &error)),
                Err(_) => format!("no answer in {} s", REQUEST_TIMEOUT.as_secs()),
            };
            // The cluster may have been deleted since the session began.
            self.forget_session().await;
            return match self.source.endpoint().await {
                Ok(None) => Ok(None),
                _ => Err(errors::unreachable(operation, &url, &cause)),
            };
        }
    }

    async fn session(&self) -> Result<Option<Session>> {
        let mut session = self.session.lock().await;
        session.take_if(|session| session.signed.elapsed() > TOKEN_LIFE);
        if session.is_none()
            && let Some(endpoint) = self.source.endpoint().await?
        {
            let client = connect(&endpoint, &self.source.token().await?)?;
            *session = Some(Session { client, url: endpoint.url, signed: Instant::now() });
        }
        Ok(session.clone())
    }

    async fn forget_session(&self) {
        *self.session.lock().await = None;
    }
}

/// Goes by way of a kubeconfig in memory, since that is where `kube` reads the proxy variables.
fn connect(endpoint: &Endpoint, token: &str) -> Result<Client, Failure> {
    let server =
        json!({ "server": endpoint.url, "certificate-authority-data": endpoint.certificate_authority });
    let kubeconfig = json!({
        "clusters": [{ "name": "eks", "cluster": server }],
        "users": [{ "name": "eks", "user": { "token": token } }],
        "contexts": [{ "name": "eks", "context": { "cluster": "eks", "user": "eks" } }],
        "current-context": "eks",
    });
    let unusable = |error: &dyn std::error::Error| errors::unusable(&endpoint.url, &error.to_string());
    let kubeconfig: Kubeconfig = serde_json::from_value(kubeconfig).map_err(|error| unusable(&error))?;
    let mut config = Config::try_from(kubeconfig).map_err(|error| unusable(&error))?;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    // As in kubectl, a tunnel on this host is never reached through a proxy.
    config.proxy_url.take_if(|_| config.cluster_url.host().is_some_and(is_loopback));
    Client::try_from(config).map_err(|error| match error {
        // These quote the proxy's URL, which may hold a password.
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            errors::unusable(&endpoint.url, "HTTPS_PROXY must start with http:// or https://")
        }
        error => unusable(&error),
    })
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
