//! A workspace whose commands go to a sandbox.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::sandbox::{Allowance, Sandbox, exported};
use super::{Cloud, Finished, HOME_REGION, Running, Workspace, each, text};

/// It is also a [`Workspace`], whose commands have `--sandbox`.
pub struct Rig {
    workspace: Workspace,
    pub cloud: Cloud,
    sandbox: Arc<Sandbox>,
    is_shared: bool,
    _allowance: Allowance,
}

impl Rig {
    /// A region to itself. IAM and its furnished roles are shared, so leave those as they are.
    pub fn shared() -> Self {
        let allowance = Allowance::wait_for(1);
        let (sandbox, region) = Sandbox::share();
        Self::new(sandbox, region, true, allowance)
    }

    /// A sandbox to itself, in us-west-2.
    pub fn private() -> Self {
        Self::private_for(1)
    }

    /// For a test that runs this many clusters at once.
    pub fn private_for(clusters: usize) -> Self {
        let allowance = Allowance::wait_for(clusters);
        Self::new(Sandbox::start(), HOME_REGION, false, allowance)
    }

    fn new(sandbox: Arc<Sandbox>, region: &str, is_shared: bool, allowance: Allowance) -> Self {
        let cloud = Cloud { boto: Arc::clone(&sandbox.boto), region: region.to_owned() };
        Self { workspace: workspace(&sandbox, region), cloud, sandbox, is_shared, _allowance: allowance }
    }

    /// An empty folder on the same sandbox, as on a colleague's machine.
    pub fn elsewhere(&self) -> Workspace {
        workspace(&self.sandbox, &self.region)
    }

    /// An empty folder whose commands have no `--sandbox`, only the variables from `sandbox env`, as this role.
    pub fn with_credentials_of(&self, role: &str) -> Workspace {
        let mut workspace = self.elsewhere();
        workspace.flags = &[];
        for (name, value) in exported(&self.run(&format!("sandbox env --role {role}")).succeeds().stdout) {
            workspace.set(&name, value);
        }
        workspace
    }

    /// Runs `eksact sandbox ARGUMENTS`, such as `inject lose-reply CreateVpc` or `clock --advance 8h`.
    #[track_caller]
    pub fn control(&self, arguments: &str) -> Finished {
        assert!(!self.is_shared, "this would reach other tests: use Rig::private");
        self.run(&format!("sandbox {arguments}")).succeeds()
    }

    /// The entries that `work` adds to the call log. The test's own calls are logged too.
    #[track_caller]
    pub fn calls_during<T>(&self, work: impl FnOnce() -> T) -> Vec<Value> {
        let before = self.control("calls").stdout.lines().count();
        work();
        self.control("calls").json_lines().split_off(before)
    }

    /// The operations with which `work` writes, in order.
    #[track_caller]
    pub fn writes_during<T>(&self, work: impl FnOnce() -> T) -> Vec<String> {
        let calls = self.calls_during(work);
        calls.iter().filter(|call| call["write"] == true).map(|call| text(&call["operation"])).collect()
    }

    #[track_caller]
    pub fn assert_no_write<T>(&self, work: impl FnOnce() -> T) {
        assert_eq!(self.writes_during(work), [""; 0]);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if self.is_shared {
            self.cloud.stop_clusters();
        }
    }
}

impl Deref for Rig {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.workspace
    }
}

fn workspace(sandbox: &Sandbox, region: &str) -> Workspace {
    let mut workspace = Workspace::offline();
    (workspace.region, workspace.flags) = (region.to_owned(), &["--sandbox"]);
    for name in ["EKSACT_SANDBOX_DIR", "EKSACT_TOOLS"] {
        workspace.set(name, &sandbox.variables[name]);
    }
    workspace
}

/// What tests on a sandbox do again and again.
impl Workspace {
    /// Applies with these further arguments, and checks that the next plan is empty.
    #[track_caller]
    pub fn converge(&self, arguments: &str) -> Finished {
        let applied = self.run(&format!("apply --yes {arguments}")).succeeds();
        self.assert_quiet();
        applied
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        self.run("plan --detailed-exitcode").succeeds();
    }

    /// Every step of the plan, as `plan --format json` gives it.
    #[track_caller]
    pub fn planned_steps(&self) -> Vec<Value> {
        let plan = self.run("plan --format json").succeeds().json();
        each(&plan["stages"]).flat_map(|stage| each(&stage["steps"])).cloned().collect()
    }

    #[track_caller]
    pub fn destroy(&self, name: &str) -> Finished {
        self.run(&format!("destroy --confirm {name}")).succeeds()
    }

    /// Runs the real kubectl. The first call runs `eksact kubeconfig`, unless the test has.
    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> Finished {
        if !Path::new(&self.env["KUBECONFIG"]).exists() {
            self.run("kubeconfig").succeeds();
        }
        let mut kubectl = self.command(Path::new(&self.env["EKSACT_TOOLS"]).join("kubectl"));
        Running::start(kubectl.args(arguments.split_whitespace())).finish()
    }

    /// The Node objects that are Ready.
    #[track_caller]
    pub fn ready_nodes(&self) -> Vec<Value> {
        let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
        let nodes = self.kubectl("get nodes --output json").succeeds().json();
        each(&nodes["items"])
            .filter(|node| each(&node["status"]["conditions"]).any(is_ready))
            .cloned()
            .collect()
    }
}
