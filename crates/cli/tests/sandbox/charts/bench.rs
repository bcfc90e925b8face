//! A rig with the fixture charts in its folder, and a helm on its PATH that logs each call.

use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Finished, Rig, Running, each, text};

pub const PLATFORM: &str =
    "name: charts\nregion: us-west-2\nkubernetesVersion: '1.36'\nnetwork: {zones: 2}\n";
pub const ONE_NODE: &str = "nodeGroups: {general: {size: {min: 1, max: 1}}}\n";

pub struct Bench {
    rig: Rig,
    helm: PathBuf,
}

impl Bench {
    pub fn on(mut rig: Rig) -> Self {
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sandbox/charts/fixtures/.");
        Running::start(rig.command("cp").args(["-R", fixtures, "."])).finish().succeeds();
        let (helm, folder) = (Path::new(&rig.env["EKSACT_TOOLS"]).join("helm"), rig.folder.clone());
        for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"] {
            rig.set(name, folder.join(name));
        }
        // A killed run leaves its downloads.
        rig.set("TMPDIR", &folder);
        let inherited = std::env::split_paths(&rig.env["PATH"]);
        let search_path = std::env::join_paths([folder.join("bin")].into_iter().chain(inherited)).unwrap();
        rig.set("PATH", search_path);
        std::fs::create_dir(folder.join("bin")).unwrap();
        rig.write_file("helm.log", "");
        let spy =
            format!("echo \"$$ $*\" >> '{}/helm.log'\nexec '{}' \"$@\"", folder.display(), helm.display());
        write_script(&folder.join("bin/helm"), &spy);
        Self { rig, helm }
    }

    /// Writes a platform without nodes, and `more`.
    pub fn declare(&self, more: &str) {
        self.write(&format!("{PLATFORM}{more}\n"));
    }

    /// Each call that eksact has made of helm: its process id and its arguments.
    pub fn helm_calls(&self) -> Vec<String> {
        self.read_file("helm.log").lines().map(str::to_owned).collect()
    }

    pub fn start_helm<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Running {
        Running::start(self.command(&self.helm).args(arguments))
    }

    /// Runs the real helm, as a person would.
    #[track_caller]
    pub fn helm(&self, arguments: &str) -> Finished {
        if !Path::new(&self.env["KUBECONFIG"]).exists() {
            self.run("kubeconfig").succeeds();
        }
        self.start_helm(arguments.split_whitespace()).finish().succeeds()
    }

    /// The status of each of the release's revisions, oldest first.
    #[track_caller]
    pub fn history(&self, release: &str) -> Vec<String> {
        each(&self.helm(&format!("history {release} --output json")).json())
            .map(|it| text(&it["status"]))
            .collect()
    }

    /// Every release, as `NAMESPACE/NAME CHART STATUS`.
    #[track_caller]
    pub fn releases(&self) -> Vec<String> {
        let show = |it: &Value| {
            let [namespace, name, chart, status] =
                ["namespace", "name", "chart", "status"].map(|key| text(&it[key]));
            format!("{namespace}/{name} {chart} {status}")
        };
        each(&self.helm("list --all-namespaces --output json").json()).map(show).collect()
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        self.kubectl(&format!("get {object} --output json")).succeeds().json()
    }

    /// The names of the objects of this kind in the default namespace.
    #[track_caller]
    pub fn names(&self, kind: &str) -> Vec<String> {
        each(&self.get(kind)["items"]).map(|it| text(&it["metadata"]["name"])).collect()
    }
}

pub fn write_script(path: &Path, script: &str) {
    std::fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// The one container of a Deployment.
pub fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

/// An item for the fixture's `extra`.
pub fn config_map(name: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}")
}

impl Deref for Bench {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl DerefMut for Bench {
    fn deref_mut(&mut self) -> &mut Rig {
        &mut self.rig
    }
}
