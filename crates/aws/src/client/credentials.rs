//! One cache of credentials for every client and for cluster tokens.

use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{self, ProvideCredentials, SharedCredentialsProvider};
use eksact_engine::{Failure, Platform, Result};
use tokio::sync::Mutex;

use super::errors::root_cause;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub(super) struct CachedCredentials {
    source: Option<SharedCredentialsProvider>,
    cached: Mutex<Option<Credentials>>,
}

impl CachedCredentials {
    pub fn new(source: Option<SharedCredentialsProvider>) -> Self {
        Self { source, cached: Mutex::default() }
    }

    /// The credentials, or an explanation for people.
    pub async fn check(&self) -> Result<Credentials> {
        self.get().await.map_err(|error| {
            let message = match error {
                CredentialsError::CredentialsNotLoaded(_) => "no AWS credentials were found".to_owned(),
                error => format!("the AWS credentials could not be loaded: {}", root_cause(&error)),
            };
            Failure::new(message).hint(
                "Pass --profile, set AWS_PROFILE or AWS_ACCESS_KEY_ID, or run `aws sso login`. \
                 To try eksact without an account, add --sandbox.",
            )
        })
    }

    async fn get(&self) -> provider::Result {
        let mut cached = self.cached.lock().await;
        let is_fresh = |keys: &&Credentials| keys.expiry().is_none_or(|end| end > SystemTime::now() + MARGIN);
        if let Some(keys) = cached.as_ref().filter(is_fresh) {
            return Ok(keys.clone());
        }
        let source = self.source.as_ref().ok_or_else(CredentialsError::not_loaded_no_source)?;
        Ok(cached.insert(source.provide_credentials().await?).clone())
    }
}

impl ProvideCredentials for CachedCredentials {
    fn provide_credentials<'a>(&'a self) -> provider::future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        provider::future::ProvideCredentials::new(self.get())
    }
}

pub(super) fn of_profile(profile: &str, platform: &Platform) -> ProfileFileCredentialsProvider {
    let config = ProviderConfig::without_region().with_region(Some(Region::new(platform.region.clone())));
    ProfileFileCredentialsProvider::builder().configure(&config).profile_name(profile).build()
}
