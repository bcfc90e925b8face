//! A large platform outruns AWS's rate limits in any plan, so being throttled must only slow a run down.

use aws_config::retry::RetryConfig;
use aws_sdk_sts::config::retry::{RetryPartition, TokenBucket};
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::FinalizerInterceptorContextRef;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::config_bag::ConfigBag;

use super::errors::{THROTTLED, is_refused_with};

/// About two minutes of backing off.
const MOST_ATTEMPTS: u32 = 50;

/// The SDK's own quota would end all retries to a service after a hundred.
pub(super) fn without_retry_quota() -> RetryPartition {
    RetryPartition::custom("eksact").token_bucket(TokenBucket::unlimited()).build()
}

/// Gives a throttled attempt back, so that only other failures use up a call's few.
#[derive(Debug)]
pub(super) struct Throttling;

impl Intercept for Throttling {
    fn name(&self) -> &'static str {
        "Throttling"
    }

    fn read_after_attempt(
        &self,
        context: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let retries =
            config.load::<RetryConfig>().filter(|it| it.has_retry() && it.max_attempts() < MOST_ATTEMPTS);
        if let Some(retries) = retries.filter(|_| is_refused_with(context.response(), &THROTTLED)) {
            let longer = retries.clone().with_max_attempts(retries.max_attempts() + 1);
            config.interceptor_state().store_put(longer);
        }
        Ok(())
    }
}
