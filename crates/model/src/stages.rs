//! Splits a change that cannot be made at once into whole pictures of the platform.

use eksact_aws::eks::{Cluster, NodeGroup};
use eksact_aws::lookup::GivenCluster;
use eksact_spec::values::Version;

use crate::{Inputs, cluster};

#[derive(Clone, Copy)]
pub struct Phase {
    /// The version that nodes and add-ons are brought to.
    pub version: Version,
    /// The control plane's version in this stage. AWS may have moved it ahead of the file.
    pub running: Version,
    /// On the way to the file's version, where its pinned versions do not apply yet.
    pub is_stopover: bool,
    /// Takes away what the earlier stages still needed.
    pub narrows: bool,
    title: Title,
}

#[derive(Clone, Copy)]
enum Title {
    Apply,
    Level,
    Upgrade,
    Narrow,
}

impl Phase {
    pub fn all(Inputs { file, facts, inventory, .. }: Inputs) -> Vec<Self> {
        let live = match file.owns_cluster() {
            true => inventory.get::<Cluster>(&cluster::address()),
            false => facts.get(GivenCluster).and_then(|found| found.first()),
        };
        let live: Option<Version> = live.and_then(|live| live.config.version.parse().ok());
        let wanted = file.kubernetes_version.or(live).unwrap_or(Version::OLDEST);
        let from = live.unwrap_or(wanted);
        let phase = |version: Version, title| Self {
            version,
            running: version.max(from),
            is_stopover: version < wanted,
            narrows: false,
            title,
        };

        // EKS refuses the next hop while a managed group trails, as after an interrupted one.
        let trails = inventory.ours::<NodeGroup>().any(|(_, group)| {
            group
                .config
                .version
                .as_ref()
                .and_then(|version| version.parse::<Version>().ok())
                .is_some_and(|it| it < from)
        });
        let mut phases = Vec::from_iter((trails && from < wanted).then(|| phase(from, Title::Level)));
        phases.extend(from.hops_to(wanted).map(|version| phase(version, Title::Upgrade)));
        if phases.is_empty() {
            phases.push(phase(wanted, Title::Apply));
        }
        if cluster::must_narrow_last(file, inventory) {
            phases.push(phase(wanted, Title::Narrow));
        }
        if let Some(last) = phases.last_mut() {
            last.narrows = true;
        }
        phases
    }

    pub fn title(self) -> String {
        match self.title {
            Title::Apply => "Apply".into(),
            Title::Level => format!("Bring the nodes to {}", self.version),
            Title::Upgrade => format!("Upgrade to {}", self.version),
            Title::Narrow => "Take away what is no longer needed".into(),
        }
    }
}
