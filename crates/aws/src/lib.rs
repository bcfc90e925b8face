//! AWS resource kinds, look-ups, the record and the lock.

mod client;
pub mod compute;
pub mod consequences;
pub mod discovery;
pub mod eks;
pub mod events;
mod fleet;
pub mod iam;
mod ids;
pub mod leftovers;
pub mod lookup;
pub mod network;
pub mod permissions;
pub mod preflight;
mod prelude;
pub mod storage;
pub mod store;

use std::sync::Arc;

pub use client::{Aws, ClusterToken, Target};
use eksact_engine::{Kind, KindInfo, Registry};
pub use fleet::Fleet;
pub use ids::*;

/// Lists the kinds once, for the registry and for the policy. Each says which API it takes.
macro_rules! kinds {
    ($aws:ident, $fleet:ident; $($kind:ty: $api:ident,)*) => {
        const KINDS: &[&KindInfo] = &[$(<$kind>::INFO),*];

        pub fn register(registry: Registry, $fleet: &Arc<Fleet>) -> Registry {
            let $aws = &$fleet.aws;
            registry$(.with::<$kind>($api))*
        }
    };
}

// Each comes after those that it can depend on.
kinds! {
    aws, fleet;
    network::Vpc: aws,
    network::Subnet: aws,
    network::InternetGateway: aws,
    network::EgressGateway: aws,
    network::ElasticIp: aws,
    network::NatGateway: aws,
    network::RouteTable: aws,
    network::SecurityGroup: aws,
    network::SecurityGroupRule: aws,
    network::VpcEndpoint: aws,
    storage::Key: aws,
    storage::LogGroup: aws,
    events::Queue: aws,
    events::EventRule: aws,
    iam::Role: aws,
    iam::InstanceProfile: aws,
    compute::LaunchTemplate: aws,
    eks::Cluster: aws,
    iam::OidcProvider: aws,
    eks::AccessEntry: aws,
    eks::PodIdentity: aws,
    eks::Addon: aws,
    eks::FargateProfile: aws,
    eks::NodeGroup: fleet,
    compute::ManagedScalingGroup: fleet,
    compute::ScalingGroup: fleet,
    compute::CpuAlarm: aws,
}
