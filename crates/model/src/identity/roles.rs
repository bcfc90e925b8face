//! The IAM roles that eksact makes.

use std::collections::{BTreeMap, BTreeSet};

use eksact_aws::iam::{PolicyDocument, Role, Statement};
use eksact_engine::{Address, Ref};
use eksact_spec::PlatformFile;
use eksact_spec::document::{self, KeyPath};

use crate::Builder;
use crate::builder::Identity;

pub const EC2: &str = "ec2.amazonaws.com";
pub const CNI_POLICY: &str = "AmazonEKS_CNI_Policy";

/// What a role is for.
pub struct Wish {
    pub trust: Statement,
    /// By ARN.
    pub policies: BTreeSet<String>,
    pub inline: BTreeMap<String, PolicyDocument>,
}

impl Wish {
    pub fn new(b: &Builder, trust: Statement, aws_policies: &[&str]) -> Self {
        Self {
            trust,
            policies: aws_policies.iter().map(|name| b.aws_policy(name)).collect(),
            inline: BTreeMap::new(),
        }
    }

    /// Adds the `iamPolicies` of the block at `at`.
    #[must_use]
    pub fn with(mut self, b: &mut Builder, at: &KeyPath, policies: &[document::Text]) -> Self {
        self.policies.extend(b.each::<_, _, Vec<_>>(&at.key("iamPolicies"), policies, Builder::policy));
        self
    }

    /// What a node needs to join and pull images, and to give pods addresses unless the CNI has its own role.
    pub fn for_nodes(b: &Builder, is_windows: bool) -> Self {
        let mut policies = vec!["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"];
        policies.extend((!is_windows && !crate::addons::cni_has_own_role(b.file)).then_some(CNI_POLICY));
        Self::new(b, trusting(EC2, false), &policies)
    }
}

pub fn trusting(service: &str, may_tag_session: bool) -> Statement {
    Statement::allow(["sts:AssumeRole"].into_iter().chain(may_tag_session.then_some("sts:TagSession")))
        .by("Service", [service])
}

pub fn path(file: &PlatformFile) -> String {
    file.iam.path.as_ref().map_or("/".into(), ToString::to_string)
}

/// Several groups may ask for the role that they share; it is added once.
pub fn add(b: &mut Builder, address: &Address, purpose: &str, wish: Wish) -> Identity {
    if b.graph.get::<Role>(address).is_none() {
        let cni_policy = b.aws_policy(CNI_POLICY);
        let had_cni =
            b.inventory.get::<Role>(address).is_some_and(|live| live.config.policies.contains(&cni_policy));
        let hands_over_cni =
            had_cni && !wish.policies.contains(&cni_policy) && crate::addons::cni_has_own_role(b.file);
        let role = Role {
            name: b.name(address, purpose),
            path: path(b.file),
            arn_prefix: b.arn("iam", "role"),
            trust: PolicyDocument::new([wish.trust]),
            boundary: b
                .file
                .iam
                .permissions_boundary
                .as_ref()
                .and_then(|it| b.policy(&"iam.permissionsBoundary".into(), it)),
            policies: wish.policies,
            inline_policies: wish.inline,
        };
        b.add(address, role);
        let cni = crate::addons::address(crate::addons::CNI);
        if hands_over_cni && !address.is_within(&cni) {
            b.graph.after(address, [&cni]);
        }
    }
    let role = Ref::<Role>::to(address.clone());
    Identity { arn: role.get(Role::ARN), id: Some(role.get(Role::UNIQUE_ID)) }
}
