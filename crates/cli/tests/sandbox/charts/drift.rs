//! What a plan says of a changed value and of hand edits, and what it keeps to itself.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::bench::{Bench, ONE_NODE, container};
use crate::support::{Finished, Rig, each, eventually, text};

const FIRST: &str = "correct-horse";
const SECOND: &str = "battery-staple";
const BY_HAND: &str = "typed-at-night";

fn declare(bench: &Bench, values: &str) {
    bench.declare(&format!(
        "{ONE_NODE}charts: {{web: {{path: app, values: {{autoscaled: true, {values}}}}}}}"
    ));
}

/// The chart puts the password into a Secret, and `user:PASSWORD` in base64 into the Deployment.
#[track_caller]
fn run(bench: &Bench, arguments: &str) -> Finished {
    let spellings = [FIRST, SECOND, BY_HAND].into_iter().flat_map(|secret| {
        [secret.to_owned(), BASE64_STANDARD.encode(secret), BASE64_STANDARD.encode(format!("user:{secret}"))]
    });
    spellings.fold(bench.run(arguments), |finished, spelling| {
        assert!(!bench.read_file("helm.log").contains(&spelling));
        finished.never_says(&spelling)
    })
}

#[test]
fn a_plan_shows_a_value_s_effect_and_hand_edits_but_neither_scaling_nor_secrets() {
    let mut bench = Bench::on(Rig::shared());
    bench.set("PASSWORD", FIRST);
    // Each would send helm elsewhere, or make it talk.
    for (name, value) in [("HELM_KUBETOKEN", "wrong"), ("HELM_DRIVER", "configmap"), ("HELM_DEBUG", "true")] {
        bench.set(name, value);
    }
    declare(&bench, "password: '${{ env.PASSWORD }}'");
    run(&bench, "apply --yes").succeeds();
    bench.env.retain(|name, _| !["HELM_KUBETOKEN", "HELM_DRIVER"].contains(&name.as_str()));
    eventually("the autoscaler scales up", || bench.get("deployment web")["spec"]["replicas"] == 3);
    let calls = bench.helm_calls();
    bench.assert_quiet();
    assert_eq!(bench.helm_calls(), calls, "a plan with nothing to do runs no helm");

    hand_edits_are_shown_and_repaired(&bench);
    a_secret_stays_hidden_whatever_becomes_of_it(&mut bench);
}

fn hand_edits_are_shown_and_repaired(bench: &Bench) {
    bench.kubectl("delete service web").succeeds();
    bench.kubectl("set image deployment/web app=example.invalid/other:2").succeeds();
    bench.kubectl("label deployment/web added=by-hand").succeeds();
    declare(bench, "password: '${{ env.PASSWORD }}', greeting: goodbye");

    let plan = run(bench, "plan --format json").succeeds().json();
    let changes = each(&plan["stages"][0]["steps"]).flat_map(|step| each(&step["changes"]));
    let changes =
        Vec::from_iter(changes.map(|it| json!([it["field"], it["key"], it["before"], it["after"]])));
    let container_at = "Deployment.apps/web spec.template.spec.containers[app]";
    let expected = json!([
        ["values", "greeting", null, "goodbye"],
        [
            "drift",
            format!("{container_at}.image"),
            "example.invalid/other:2 in place of example.invalid/app:1",
            null
        ],
        ["drift", "Service/web", "deleted", null],
        ["objects", format!("{container_at}.env[GREETING].value"), "hello", "goodbye"],
    ]);
    assert_eq!(json!(changes), expected);
    run(bench, "plan").succeeds().says("hello → goodbye").never_says("replicas");

    let generation = bench.get("deployment web")["metadata"]["generation"].as_u64().unwrap();
    run(bench, "apply --yes --format json").succeeds();
    let deployment = bench.get("deployment web");
    assert_eq!(container(&deployment)["image"], "example.invalid/app:1");
    assert_eq!(container(&deployment)["env"][0]["value"], "goodbye");
    assert_eq!(deployment["spec"]["template"]["spec"]["volumes"][0]["secret"]["defaultMode"], 0o440);
    assert_eq!(deployment["metadata"]["labels"]["added"], "by-hand");
    // Had the count been reset, the autoscaler would have had to write again.
    assert_eq!(
        json!([deployment["spec"]["replicas"], deployment["metadata"]["generation"]]),
        json!([3, generation + 1])
    );
    assert_eq!(bench.get("service web")["spec"]["ports"][0]["port"], 80);
    bench.assert_quiet();
}

fn a_secret_stays_hidden_whatever_becomes_of_it(bench: &mut Bench) {
    let stored =
        |bench: &Bench| BASE64_STANDARD.decode(text(&bench.get("secret web")["data"]["password"])).unwrap();
    bench
        .kubectl(&format!(r#"patch secret web --patch {{"stringData":{{"password":"{BY_HAND}"}}}}"#))
        .succeeds();
    bench.set("PASSWORD", SECOND);
    run(bench, "plan --format json").succeeds();
    run(bench, "plan")
        .succeeds()
        .says("values.password: (secret) → (secret)")
        .says("drift[Secret/web data.password]: edited");
    run(bench, "apply --yes").succeeds();
    assert_eq!(stored(bench), SECOND.as_bytes());

    // The server quotes a label that it refuses.
    let label = "{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {a: '{{ .Values.password | b64enc }}'}}}";
    declare(bench, &format!("password: '${{{{ env.PASSWORD }}}}', extra: [{label}]"));
    run(bench, "apply --yes").fails().says("Invalid value");

    // Once the file stops naming it, only the release's labels know that it is secret.
    declare(bench, "");
    run(bench, "plan").succeeds().says("values.password: (secret) → none");
    run(bench, "apply --yes").succeeds();

    bench.helm(&format!("upgrade web app --reuse-values --force-conflicts --set password={BY_HAND}"));
    run(bench, "apply --yes").succeeds().says("values.password: (secret) → none");
    assert_eq!(stored(bench), b"none");
    bench.assert_quiet();
}
