//! A chart that brings a kind and a webhook, and what depends on them.

use super::bench::Bench;
use crate::support::{Rig, Running, Workspace};

/// Returns the webhook, which is not serving yet, and the operator chart's values for it.
pub fn webhook(bench: &Workspace) -> (Running, String) {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    bench.write_file("webhook.crt", &cert.pem());
    bench.write_file("webhook.key", &signing_key.serialize_pem());
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let arguments = ["-I", "-c", include_str!("webhook.py"), &port.to_string(), "webhook.crt", "webhook.key"];
    let mut server = Running::start(bench.command("python3").args(arguments));
    server.await_output("bound");
    (
        server,
        serde_json::json!({"url": format!("https://127.0.0.1:{port}"), "certificate": cert.pem()})
            .to_string(),
    )
}

fn declare(bench: &Bench, webhook: &str, web: &str, more: &str) {
    bench.declare(&format!(
        "manifests:
  widget: {{objects: [{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: one}}, spec: {{size: 1}}}}]}}
charts:
  operator: {{path: operator, values: {webhook}}}
  web: {{path: app, after: [charts.operator], values: {{{web}}}}}
  {more}"
    ));
}

/// Starts the webhook only once helm has failed for want of it.
fn apply_with_late(bench: &Bench, server: &mut Running, operation: &str) {
    let mut apply = bench.start("apply --yes");
    apply.await_output(&format!("helm {operation} failed"));
    server.type_line("serve");
    apply.finish().succeeds().says("failed calling webhook");
    assert_eq!(
        bench.releases(),
        ["default/operator operator-1.0.0 deployed", "default/web app-1.0.0 deployed"]
    );
    bench.assert_quiet();
}

#[test]
fn a_starting_webhook_is_waited_for_and_its_denial_is_final() {
    let bench = Bench::on(Rig::shared());
    let (mut first, values) = webhook(&bench);
    declare(&bench, &values, "", "");
    bench.run("plan").succeeds().says("checked later");
    apply_with_late(&bench, &mut first, "install");
    assert_eq!(bench.get("widget one")["spec"]["size"], 1);
    assert!(bench.names("configmaps").contains(&"web-installed".into()));

    let (mut second, values) = webhook(&bench);
    let service =
        "extra: [{apiVersion: v1, kind: Service, metadata: {name: more}, spec: {ports: [{port: 1}]}}]";
    declare(&bench, &values, service, "");
    apply_with_late(&bench, &mut second, "upgrade");
    assert!(bench.names("services").contains(&"more".into()));

    declare(&bench, &values, service, "forbidden: {path: app}");
    bench.run("apply --yes").fails().says("denied the request: not that name");
    assert_eq!(bench.history("forbidden"), ["failed"]);
}
