//! Karpenter's AWS side. Its chart, node classes and node pools are the user's.

mod policy;

use eksact_aws::eks::PodIdentity;
use eksact_aws::events::{EventRule, Queue};
use eksact_aws::iam::{PolicyDocument, Role, Statement};
use eksact_engine::{Address, Ref, ToValue, Value};
use eksact_spec::document::KeyPath;
use eksact_spec::platform::{NodeFamily, Via};

use crate::Builder;
use crate::cluster::Handle;
use crate::identity::roles::{self, Wish};
use crate::identity::{access, workloads};

pub const DISCOVERY_TAG: &str = "karpenter.sh/discovery";

/// The key, source and detail type of each notice that makes Karpenter drain a node.
const NOTICES: [(&str, &str, &str); 5] = [
    ("health", "aws.health", "AWS Health Event"),
    ("spot", "aws.ec2", "EC2 Spot Instance Interruption Warning"),
    ("rebalance", "aws.ec2", "EC2 Instance Rebalance Recommendation"),
    ("state", "aws.ec2", "EC2 Instance State-change Notification"),
    ("reservation", "aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning"),
];

pub fn add(b: &mut Builder, cluster: &Handle) {
    let Some(spec) = &b.file.karpenter else { return };
    let (at, root) = (KeyPath::from("karpenter"), Address::from("karpenter"));

    let mut wish = Wish::for_nodes(b, false).with(b, &at, &spec.iam_policies);
    wish.policies.insert(b.aws_policy("AmazonSSMManagedInstanceCore"));
    let nodes_address = root.join("nodeRole");
    let nodes = roles::add(b, &nodes_address, "karpenter-nodes", wish);
    access::admit_nodes(b, &at, cluster, &nodes_address.join("access"), &nodes, NodeFamily::Linux);

    let queue = add_queue(b, &root);
    let namespace = spec.namespace.as_ref().map_or("kube-system", |it| it.as_str());
    let service_account = spec.service_account.as_ref().map_or("karpenter", |it| it.as_str());
    let via = workloads::via(b, &at, spec.via);
    let mut wish = Wish::new(b, workloads::trust(b, cluster, via, namespace, service_account), &[]);
    wish.inline.insert(
        "karpenter".into(),
        policy::for_controller(b, cluster, nodes.arn.clone().into(), queue.get(Queue::ARN).into()),
    );
    let controller = roles::add(b, &root.join("role"), "karpenter", wish).arn;
    if via == Via::PodIdentity {
        let (namespace, service_account) = (namespace.into(), service_account.into());
        b.add(
            &root.join("podIdentity"),
            PodIdentity {
                cluster: cluster.name.clone(),
                namespace,
                service_account,
                role: controller.clone(),
            },
        );
    } else {
        b.parts.irsa_roles.push(root.join("role"));
    }

    b.output("karpenter.roleArn", controller);
    b.output("karpenter.nodeRoleArn", nodes.arn);
    b.output("karpenter.nodeRoleName", Ref::<Role>::to(nodes_address).id());
    b.output("karpenter.queueName", queue.id());
    b.output("karpenter.namespace", namespace);
    b.output("karpenter.serviceAccount", service_account);
}

fn add_queue(b: &mut Builder, root: &Address) -> Ref<Queue> {
    let address = root.join("queue");
    let name = b.name(&address, "karpenter");
    let arn = b.arn("sqs", &name);
    let rules = NOTICES.map(|notice| (root.join("rules").join(notice.0), notice));
    let rule_name = |b: &Builder, address: &Address, key: &str| b.name(address, &format!("karpenter-{key}"));
    // A forged notice would make Karpenter drain a node, so only these rules may send.
    let senders = rules
        .iter()
        .map(|(address, (key, ..))| b.arn("events", &format!("rule/{}", rule_name(b, address, key))));
    let policy = PolicyDocument::new([
        Statement::allow(["sqs:SendMessage"]).by("Service", ["events.amazonaws.com"]).on([&arn]).when(
            "ArnEquals",
            "aws:SourceArn",
            senders,
        ),
        Statement::deny(["sqs:*"]).by("AWS", ["*"]).on([&arn]).when("Bool", "aws:SecureTransport", ["false"]),
    ]);
    let queue =
        b.add(&address, Queue { name, retention_seconds: 300, is_encrypted: true, policy: Some(policy) });
    for (address, (key, source, detail)) in rules {
        let pattern =
            Value::record([("source", vec![source].to_value()), ("detail-type", vec![detail].to_value())]);
        let targets = [("karpenter".to_owned(), queue.get(Queue::ARN))].into();
        b.add(&address, EventRule { name: rule_name(b, &address, key), pattern, is_enabled: true, targets });
    }
    queue
}
