//! AWS resource kinds, look-ups, the record and the lock.

mod client;
pub mod compute;
pub mod eks;
pub mod events;
mod fleet;
pub mod iam;
mod ids;
pub mod leftovers;
pub mod lookup;
pub mod network;
mod prelude;
pub mod storage;
pub mod store;

use std::sync::Arc;

pub use client::{Aws, ClusterToken, Target};
use eksact_engine::Registry;
pub use fleet::Fleet;
pub use ids::*;

/// Adds every AWS kind, each after those that it can depend on.
pub fn register(registry: Registry, fleet: &Arc<Fleet>) -> Registry {
    let aws = &fleet.aws;
    registry
        .with::<network::Vpc>(aws)
        .with::<network::Subnet>(aws)
        .with::<network::InternetGateway>(aws)
        .with::<network::ElasticIp>(aws)
        .with::<network::NatGateway>(aws)
        .with::<network::RouteTable>(aws)
        .with::<network::SecurityGroup>(aws)
        .with::<network::SecurityGroupRule>(aws)
        .with::<network::VpcEndpoint>(aws)
        .with::<storage::Key>(aws)
        .with::<storage::LogGroup>(aws)
        .with::<events::Queue>(aws)
        .with::<events::EventRule>(aws)
        .with::<iam::Role>(aws)
        .with::<iam::InstanceProfile>(aws)
        .with::<compute::LaunchTemplate>(aws)
        .with::<eks::Cluster>(aws)
        .with::<iam::OidcProvider>(aws)
        .with::<eks::AccessEntry>(aws)
        .with::<eks::PodIdentity>(aws)
        .with::<eks::Addon>(aws)
        .with::<eks::FargateProfile>(aws)
        .with::<eks::NodeGroup>(fleet)
        .with::<compute::ManagedScalingGroup>(fleet)
        .with::<compute::ScalingGroup>(fleet)
        .with::<compute::CpuAlarm>(aws)
}
