use std::net::TcpListener;

use super::{PLATFORM, delete_cluster};
use crate::support::Rig;

const CONTENTS: &str = "
nodeGroups: {general: {size: {min: 1, max: 1}}}
namespaces: {apps: {}}
manifests:
  settings:
    namespace: apps
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}]
charts:
  app: {namespace: apps, path: CHART}";

#[test]
fn a_cluster_and_its_contents_take_one_run_each_way_with_no_tools_and_no_kubeconfig() {
    let mut rig = Rig::private();
    let before = rig.cloud.snapshot();
    rig.write_over(PLATFORM, &CONTENTS.replace("CHART", crate::support::APP_CHART));
    let decoy = TcpListener::bind("127.0.0.1:0").unwrap();
    decoy.set_nonblocking(true).unwrap();
    let kubeconfig = format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: decoy\nclusters: [{{name: decoy, cluster: {{server: 'http://{}'}}}}]\n\
         contexts: [{{name: decoy, context: {{cluster: decoy}}}}]\n",
        decoy.local_addr().unwrap()
    );
    rig.write_file("kubeconfig", &kubeconfig);
    let nowhere = rig.folder.join("no-tools");
    rig.set("PATH", nowhere);

    rig.assert_no_write(|| {
        rig.run("plan --detailed-exitcode").exits(2).says("charts.app").says("manifests.settings")
    });
    rig.converge("");
    let observer = rig.elsewhere();
    observer.write(PLATFORM);
    observer.kubectl("get configmap/settings deployment/app --namespace apps").succeeds();

    delete_cluster(&rig);
    rig.destroy("shop");
    rig.cloud.assert_matches(&before);
    assert!(decoy.accept().is_err(), "the kubeconfig's server was called");
    assert_eq!(rig.read_file("kubeconfig"), kubeconfig);
}
