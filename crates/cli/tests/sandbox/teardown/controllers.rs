//! Controllers get their chance to clean up, and nothing in the cluster can hold a destroy up.

use std::collections::BTreeSet;

use serde_json::json;

use super::PLATFORM;
use super::planted::Site;
use crate::support::{Detour, HOME_REGION, Rig, definition, each, eventually, text};

/// No controller will ever clear these finalizers.
const OBSTACLES: &str = "
apiVersion: v1
kind: List
items:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: never, namespace: kube-system}
    spec: {maxUnavailable: 0, selector: {matchLabels: {k8s-app: kube-dns}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: stuck, namespace: apps, finalizers: [example.com/gone]}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: stuck, namespace: apps, finalizers: [ingress.k8s.aws/resources]}
    spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: stuck, finalizers: [karpenter.sh/termination]}}
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}}
";

fn classic_balancers(rig: &Rig) -> usize {
    each(&rig.cloud.call("elb", "describe_load_balancers", json!({}))["LoadBalancerDescriptions"]).count()
}

/// A platform full of obstacles, and the account as it was before.
fn obstructed() -> (Rig, BTreeSet<String>) {
    let rig = Rig::private();
    let before = rig.cloud.snapshot();
    let groups = "{managed: {size: {min: 1, max: 1}}, own: {managed: false, size: {min: 1, max: 1}}}";
    let more = format!(
        "timeouts: {{controllers: 3s}}\nkarpenter: {{}}\nnamespaces: {{apps: {{}}}}\nnodeGroups: {groups}"
    );
    rig.write_over(PLATFORM, &more);
    rig.converge("");
    rig.write_file("definition.yaml", &definition("karpenter.sh", "NodePool"));
    rig.write_file("obstacles.yaml", OBSTACLES);
    for command in [
        "apply --filename definition.yaml",
        "wait --for condition=Established --filename definition.yaml",
        "apply --filename obstacles.yaml",
        "create service loadbalancer web --tcp=80 --namespace apps",
        "create service clusterip inner --tcp=80 --namespace apps",
    ] {
        rig.kubectl(command).succeeds();
    }
    eventually("the Service has a balancer", || classic_balancers(&rig) == 1);
    Site::own(&rig.cloud).karpenter(HOME_REGION);
    (rig, before)
}

#[test]
fn controllers_outlive_their_objects_and_finalizers_and_budgets_do_not_hold_a_destroy() {
    let (rig, before) = obstructed();
    let nodes = rig.ready_nodes().len();
    rig.control("inject hold DeleteNodegroup");
    rig.control("inject hold DeleteAutoScalingGroup");
    let destroy = rig.start("destroy --confirm shop --format json");
    rig.control("held --wait 5m");

    let remaining =
        rig.kubectl("get services,ingresses,nodepools --namespace apps --output json").succeeds().json();
    let remaining = each(&remaining["items"]).map(|it| {
        (text(&it["kind"]), text(&it["metadata"]["name"]), it["metadata"]["deletionTimestamp"].is_string())
    });
    let expected = [("Service", "inner", false), ("Ingress", "stuck", true), ("NodePool", "stuck", true)];
    assert_eq!(
        Vec::from_iter(remaining),
        expected.map(|(kind, name, asked)| (kind.into(), name.into(), asked))
    );
    assert!(nodes == 2 && !rig.ready_nodes().is_empty());
    eventually("the Service's controller deletes its balancer", || classic_balancers(&rig) == 0);

    rig.control("inject clear");
    let events = destroy.finish().succeeds().json_lines();
    let abandoned =
        events.iter().filter(|event| event["event"] == "abandoned").map(|event| text(&event["id"]));
    let abandoned = BTreeSet::from_iter(abandoned);
    assert!(
        ["Ingress.networking.k8s.io/apps/stuck", "NodePool.karpenter.sh/stuck"]
            .iter()
            .all(|id| abandoned.contains(*id))
    );
    rig.cloud.assert_matches(&before);
}

#[test]
fn a_destroy_that_cannot_reach_the_api_sweeps_it_all_in_aws() {
    let (rig, before) = obstructed();
    let afar = Detour::around(&rig);
    let destroyed = afar.destroy("shop");
    destroyed.says("cannot be reached").says("leftovers.classicLoadBalancers").says("leftovers.instances");
    rig.cloud.assert_matches(&before);
}
