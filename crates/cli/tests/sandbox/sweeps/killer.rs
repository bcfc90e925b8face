//! Runs one command again and again, each time from a fresh folder, and kills it where a tripwire says.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use super::progress;
use super::tripwire::{Choice, Ledger, Side, Tripwire};
use super::wire::Call;
use crate::support::{Finished, Rig, Workspace, eventually, text};

/// Far more than any platform here needs. A command that makes no headway fails the test.
const MOST_RUNS: usize = 300;
/// Lets concurrent steps reach their next writes too, so that one kill serves them all.
const GATHERING: Duration = Duration::from_millis(400);
/// Their writes go to the cluster over TLS, past the tripwire, so a run dies once such a step has started.
const IN_CLUSTER: [&str; 7] = [
    "account-access",
    "storage-class",
    "namespace",
    "helm-release",
    "object",
    "leftover-entrance",
    "leftover-capacity",
];

pub struct Killer<'a> {
    rig: &'a Rig,
    /// Holds the variables that reach the sandbox without `--sandbox`, which would bypass the tripwire.
    shell: Workspace,
    file: &'a str,
    command: &'a str,
    ledger: Arc<Mutex<Ledger>>,
    kills: usize,
    /// The addresses in the cluster at whose steps a run has died. None if no run is to.
    struck: Option<BTreeSet<String>>,
    /// The kinds of the steps that any run started.
    pub kinds: BTreeSet<String>,
}

impl<'a> Killer<'a> {
    pub fn new(rig: &'a Rig, file: &'a str, command: &'a str, choose: Choice) -> Self {
        let (shell, ledger) = (rig.with_credentials_of("sandbox"), Ledger::new(choose));
        Self { rig, shell, file, command, ledger, kills: 0, struck: None, kinds: BTreeSet::new() }
    }

    pub fn also_in_cluster(self) -> Self {
        Self { struck: Some(BTreeSet::new()), ..self }
    }

    /// Reruns until one succeeds. `meanwhile` comes after each kill, with the writes that the run died at.
    /// Returns the writes in the sandbox's log.
    pub fn until_done(&mut self, title: &str, mut meanwhile: impl FnMut(&[(Side, Call)])) -> Vec<Value> {
        let rig = self.rig;
        let mut calls = rig.calls_during(|| {
            while let Some(stalled) = self.once() {
                assert!(self.kills < MOST_RUNS, "{title} makes no headway: {stalled:?}");
                meanwhile(&stalled);
            }
        });
        calls.retain(|call| call["write"] == true);
        let ledger = self.ledger.lock().unwrap();
        let count = |wanted| ledger.stalled.iter().filter(|(side, _)| *side == wanted).count();
        progress(&format!(
            "{title}: {} kills; of {} writes, {} cut off before and {} after; {} steps in the cluster",
            self.kills,
            ledger.distinct_writes(),
            count(Side::Before),
            count(Side::After),
            self.struck.iter().flatten().count(),
        ));
        assert!(self.kills > 0, "{title} was never killed");
        calls
    }

    /// The writes that reached the sandbox.
    pub fn forwarded(&self) -> usize {
        self.ledger.lock().unwrap().forwarded
    }

    /// The writes that the run died at, or None if it succeeded. A run that fails by itself fails the test.
    pub fn once(&mut self) -> Option<Vec<(Side, Call)>> {
        let sandbox = self.shell.env["AWS_ENDPOINT_URL"].to_string_lossy().replace("http://", "");
        let tripwire = Tripwire::lay(&self.ledger, sandbox);
        let earlier = tripwire.ledger().stalled.len();
        let mut fresh = Workspace::offline();
        fresh.env.clone_from(&self.shell.env);
        fresh.set("AWS_ENDPOINT_URL", format!("http://{}", tripwire.address));
        fresh.write(self.file);

        let mut run = fresh.start(&format!("{} --format json", self.command));
        let mut is_struck = false;
        eventually("the run ends or trips", || {
            let so_far = run.so_far();
            is_struck = self.strikes_in_cluster(&so_far);
            is_struck || so_far.code.is_some() || tripwire.ledger().stalled.len() > earlier
        });
        if !is_struck {
            std::thread::sleep(GATHERING);
        }
        if run.so_far().code.is_none() {
            run.signal(Signal::KILL);
        }
        let ended = run.finish();
        drop(tripwire);
        self.kinds.extend(started(&ended).map(|event| text(&event["kind"])));
        if ended.code.is_some() {
            ended.succeeds();
            return None;
        }

        self.kills += 1;
        let ledger = self.ledger.lock().unwrap();
        let stalled = ledger.stalled[earlier..].to_vec();
        let names = Vec::from_iter(stalled.iter().map(|(side, call)| format!("{side:?} {}", call.operation)));
        println!("`{}` kill {}: {names:?}", self.command, self.kills);
        if ledger.has_intended() {
            self.rig.control("clock --advance 31s");
        }
        Some(stalled)
    }

    fn strikes_in_cluster(&mut self, run: &Finished) -> bool {
        let Some(struck) = &mut self.struck else { return false };
        let before = struck.len();
        let steps = started(run).filter(|event| IN_CLUSTER.iter().any(|kind| event["kind"] == *kind));
        struck.extend(steps.map(|event| text(&event["address"])));
        struck.len() > before
    }
}

/// The last line may be half written.
fn started(run: &Finished) -> impl Iterator<Item = Value> {
    let lines = run.stdout.lines().filter(|line| line.contains(r#""event":"started""#));
    lines.filter_map(|line| serde_json::from_str(line).ok())
}
