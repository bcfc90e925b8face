//! `kubeconfig` and `token`, with the real kubectl.

use serde_json::json;

use crate::support::{Rig, Workspace, example, text};

const OTHER_CONTEXT: &str = "
kind: Config
apiVersion: v1
contexts: [{name: other, context: {cluster: other, user: other}}]
";

#[test]
fn kubectl_lists_two_ready_nodes_for_the_creator_and_refuses_a_stranger() {
    let rig = Rig::shared();
    rig.write(&example("quickstart"));
    rig.write_file("kubeconfig", OTHER_CONTEXT);
    rig.run("kubeconfig").fails().says("no running cluster quickstart");
    rig.converge("").says("Next: eksact kubeconfig --sandbox");
    assert_eq!(rig.read_file("kubeconfig"), OTHER_CONTEXT);

    rig.run("kubeconfig").succeeds();
    assert_eq!(rig.ready_nodes().len(), 2);
    let contexts = rig.kubectl("config get-contexts --output name").succeeds();
    assert_eq!(contexts.stdout, format!("other\nquickstart.{}.sandbox\n", rig.region));

    // The context must find the sandbox from a shell that knows nothing of it.
    let mut shell = Workspace::offline();
    shell.set("KUBECONFIG", rig.folder.join("kubeconfig"));
    shell.set("EKSACT_TOOLS", &rig.env["EKSACT_TOOLS"]);
    assert_eq!(shell.ready_nodes().len(), 2);

    let merged = rig.read_file("kubeconfig");
    let stranger = text(&rig.cloud.call("iam", "get_role", json!({"RoleName": "developers"}))["Role"]["Arn"]);
    rig.run(&format!("kubeconfig --out stranger --context guest --role-arn {stranger}")).succeeds();
    rig.kubectl("--kubeconfig stranger --context guest get --raw /api/v1/nodes -v 6")
        .fails()
        .says("401 Unauthorized");
    assert_eq!(rig.read_file("kubeconfig"), merged);

    let mut with_profile = rig.with_credentials_of("sandbox");
    let mut take =
        |name| with_profile.env.remove(name).map(|value| format!("{name} = {}\n", value.display()));
    let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(&mut take);
    with_profile
        .write_file("credentials", &format!("[work]\n{}", keys.into_iter().flatten().collect::<String>()));
    with_profile.set("AWS_SHARED_CREDENTIALS_FILE", with_profile.folder.join("credentials"));
    with_profile.write(&example("quickstart"));
    with_profile.run("kubeconfig").fails().says("no AWS credentials");
    with_profile.run("kubeconfig --profile work").succeeds().says(".123456789012");
    assert_eq!(with_profile.ready_nodes().len(), 2);
}

#[test]
fn token_makes_no_request_and_answers_in_the_version_asked_for() {
    let mut workspace = Workspace::offline();
    workspace.set("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE");
    workspace.set("AWS_SECRET_ACCESS_KEY", "not-a-real-key");
    workspace.set("KUBERNETES_EXEC_INFO", r#"{"apiVersion": "client.authentication.k8s.io/v1"}"#);
    let credential = workspace.run("token --cluster any --region eu-west-1").succeeds().json();
    assert_eq!(credential["apiVersion"], "client.authentication.k8s.io/v1");
    assert_eq!(credential["kind"], "ExecCredential");
    assert!(text(&credential["status"]["token"]).starts_with("k8s-aws-v1."));
    assert!(text(&credential["status"]["expirationTimestamp"]).parse::<jiff::Timestamp>().is_ok());
    assert!(!workspace.has_called_decoy());
}
