//! The little of the Kubernetes API that the sandbox needs, as an administrator.

use std::time::Duration;

use http::Method;
use serde_json::Value;

const CALL_LIMIT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum KubeError {
    #[error("{message}")]
    Refused { status: u16, message: String },
    #[error(transparent)]
    Unreachable(#[from] reqwest::Error),
}

impl KubeError {
    pub fn is(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }
}

type Reply = Result<Value, KubeError>;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub endpoint: String,
    token: String,
}

impl Client {
    pub fn new(endpoint: String, authority: &str, token: String) -> reqwest::Result<Self> {
        let authority = reqwest::Certificate::from_pem(authority.as_bytes())?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build()?;
        Ok(Self { http, endpoint, token })
    }

    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.endpoint)).bearer_auth(&self.token)
    }

    async fn send(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Reply {
        let mut request = self.request(method, path).timeout(CALL_LIMIT);
        if let Some((format, body)) = body {
            request = request.header("content-type", format!("application/{format}")).body(body.to_string());
        }
        let response = request.send().await?;
        let status = response.status();
        let text = response.text().await?;
        let reply = serde_json::from_str(&text).unwrap_or(Value::Null);
        if status.is_success() {
            return Ok(reply);
        }
        let message = reply["message"].as_str().map_or(text, str::to_owned);
        Err(KubeError::Refused { status: status.as_u16(), message })
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, None).await
    }

    pub async fn create(&self, path: &str, object: &Value) -> Reply {
        self.send(Method::POST, path, Some(("json", object))).await
    }

    pub async fn merge(&self, path: &str, patch: &Value) -> Reply {
        self.send(Method::PATCH, path, Some(("merge-patch+json", patch))).await
    }

    /// Server-side apply, under the field manager that EKS uses.
    pub async fn apply(&self, path: &str, object: &Value, force: bool) -> Reply {
        let path = format!("{path}?fieldManager=eks&force={force}");
        self.send(Method::PATCH, &path, Some(("apply-patch+yaml", object))).await
    }

    /// Deletes at once. What is already gone is no error.
    pub async fn delete(&self, path: &str) -> Result<(), KubeError> {
        match self.send(Method::DELETE, &format!("{path}?gracePeriodSeconds=0"), None).await {
            Err(error) if !error.is(404) => Err(error),
            _ => Ok(()),
        }
    }
}
