//! A plan in a file. It holds what its reader saw and no more, so no secret and no credential.
//!
//! Applying it plans afresh, and goes on only if that comes to the same steps.

use std::path::Path;

use eksact_engine::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Goal, Proposal};
use crate::arguments::Part;
use crate::error::{Error, Result};
use crate::output;

const FORMAT_VERSION: u32 = 1;
const PLAN_AGAIN: &str = "Nothing was changed. Save a new plan with `eksact plan --out`, and review that.";

/// The flags that shape a plan.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[serde(flatten)]
    pub part: Part,
    pub refresh_versions: bool,
    pub adopt: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    saved_plan_version: u32,
    pub request: Request,
    /// As `plan --format json` prints it.
    plan: Json,
}

impl Request {
    pub fn goal(&self) -> Goal {
        Goal::Apply { refresh_versions: self.refresh_versions }
    }

    pub fn flags(&self) -> Vec<String> {
        self.part
            .flags()
            .into_iter()
            .chain(self.refresh_versions.then(|| "--refresh-versions".into()))
            .chain(self.adopt.then(|| "--adopt".into()))
            .collect()
    }
}

impl SavedPlan {
    pub fn of(proposal: &Proposal, request: Request) -> Self {
        Self { saved_plan_version: FORMAT_VERSION, request, plan: output::mask_json(proposal.view().json()) }
    }

    /// A slip of the hand must not cost the user a file, so only another saved plan is overwritten.
    pub fn save(&self, path: &Path) -> Result<()> {
        let name = path.display();
        if path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) && Self::load(path).is_err() {
            return Err(Error::new(
                format!("{name} exists, and is not a saved plan"),
                "Give --out another path.",
            ));
        }
        let text = serde_json::to_vec_pretty(self).map_err(std::io::Error::from);
        let written = text.and_then(|text| std::fs::write(path, text));
        written.map_err(|error| Failure::new(format!("cannot write {name}: {error}")).into())
    }

    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes =
            std::fs::read(path).map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(saved) if saved.saved_plan_version == FORMAT_VERSION => Ok(saved),
            Ok(_) => Err(Error::new(format!("another release of eksact saved {name}"), PLAN_AGAIN)),
            Err(error) => Err(Error::new(format!("{name} is not a saved plan: {error}"), PLAN_AGAIN)),
        }
    }

    pub fn check_holds(&self, proposal: &Proposal) -> Result<()> {
        let now = output::mask_json(proposal.view().json());
        let place = |plan: &Json| {
            Vec::from_iter(
                ["account", "region", "name"].map(|key| plan["platform"][key].as_str().unwrap_or("?")),
            )
            .join("/")
        };
        if place(&self.plan) != place(&now) {
            let message =
                format!("the saved plan is for {}, and this run is for {}", place(&self.plan), place(&now));
            return Err(Error::new(message, PLAN_AGAIN));
        }
        // As when it has been applied already.
        if proposal.plan.is_empty() {
            return Ok(());
        }
        let (then, now) = (steps(&self.plan), steps(&now));
        let only_in = |these: &[Json], others: &[Json], when: &str| {
            let missing = these.iter().filter(|step| !others.contains(step));
            let text = |step: &Json, key: &str| step[key].as_str().unwrap_or_default().to_owned();
            String::from_iter(
                missing.map(|step| format!("\n{when}: {} {}", text(step, "action"), text(step, "address"))),
            )
        };
        let differences = only_in(&then, &now, "saved") + &only_in(&now, &then, "now");
        if differences.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the platform or the file has changed since the plan was saved. These steps differ:{differences}"
        );
        Err(Error::new(message, PLAN_AGAIN))
    }
}

/// Without the remarks, which hold counts of nodes that a scaler moves all day.
fn steps(plan: &Json) -> Vec<Json> {
    let items = |list: &Json| list.as_array().cloned().unwrap_or_default();
    let mut steps = Vec::from_iter(items(&plan["stages"]).iter().flat_map(|stage| items(&stage["steps"])));
    for step in steps.iter_mut().filter_map(Json::as_object_mut) {
        step.remove("reason");
        let changes = step.get_mut("changes").and_then(Json::as_array_mut).into_iter().flatten();
        changes.filter_map(Json::as_object_mut).for_each(|change| _ = change.remove("effect"));
    }
    steps
}
