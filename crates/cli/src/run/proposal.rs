//! A plan, with the survey that it rests on.

use std::io::IsTerminal;

use eksact_aws::eks::Cluster;
use eksact_engine::{Plan, Record};
use eksact_model::Model;
use eksact_spec::document::Problem;
use serde_json::json;

use super::{Goal, Session, Survey};
use crate::arguments::Format;
use crate::error::Result;
use crate::output::plan::PlanView;
use crate::output::{self, error::warn};

pub struct Proposal<'a> {
    pub session: &'a Session,
    pub goal: Goal,
    pub survey: Survey,
    pub plan: Plan,
}

impl<'a> Proposal<'a> {
    /// The plan may still hold refusals.
    pub fn new(session: &'a Session, goal: Goal, survey: Survey, mut model: Model) -> Result<Self> {
        let (inventory, record) = (&survey.inventory, survey.record.as_ref());
        let plan = if goal == Goal::Destroy {
            check_unprotected(session, &survey)?;
            Plan::to_destroy(
                model.stages.pop().map(|stage| stage.graph).unwrap_or_default(),
                inventory,
                record,
            )
        } else {
            session.reject(model.problems)?;
            Plan::to_apply(model.stages, inventory, record)
        };
        Ok(Self { session, goal, survey, plan })
    }

    /// A plan that can be carried out, unless another run takes the lock first.
    pub async fn for_writing(session: &'a Session, goal: Goal) -> Result<Self> {
        let (survey, model) = Survey::take(session, goal).await?;
        survey.store.check_unlocked(&session.aws)?;
        Ok(Self::new(session, goal, survey, model)?
            .with_charts_tried()
            .await
            .unless_refused()?
            .with_forecast()
            .await)
    }

    /// Adds notes on the drains in the plan.
    pub async fn with_forecast(mut self) -> Self {
        let notes = self.session.fleet().forecast(&self.plan, self.goal == Goal::Destroy).await;
        self.plan.notes.extend(notes);
        self
    }

    pub fn unless_refused(self) -> Result<Self> {
        let problems = self.plan.refusals.iter().map(|refusal| {
            let message = output::mask(&format!("{}: {}", refusal.address, refusal.message));
            Problem::new(eksact_model::key_of(&refusal.address), message)
                .help(output::mask(&refusal.hint))
                .on_key()
        });
        self.session.reject(problems.collect()).map(|()| self)
    }

    pub fn view(&self) -> PlanView<'_> {
        PlanView {
            plan: &self.plan,
            platform: &self.session.aws.platform,
            account: self.survey.caller.account(),
            is_new: self.survey.inventory.has_nothing_of_ours(),
            is_destroy: self.goal == Goal::Destroy,
        }
    }

    /// Prints the plan at the start of a run. Whoever is about to be asked sees it, wherever the output goes.
    pub fn present(&self, format: Format, will_ask: bool) -> Result<()> {
        self.warn_of_unread();
        match format {
            Format::Text => output::data(self.view().lines())?,
            Format::Json => output::json_line(json!({"event": "plan", "plan": self.view().json()}))?,
        }
        if will_ask && (format == Format::Json || !std::io::stdout().is_terminal()) {
            output::say(self.view().lines());
        }
        Ok(())
    }

    pub fn warn_of_unread(&self) {
        for same in self.plan.unread.chunk_by(|one, next| one.failure.message == next.failure.message) {
            same.first().inspect(|unread| warn("cannot read what is in the cluster", &unread.failure));
        }
    }

    /// What the record should say now.
    pub fn current_record(&self) -> Record {
        Record::of(&self.survey.inventory, self.survey.record.as_ref())
    }

    /// Whether the stored parameters need a write even if no resource does.
    pub fn needs_bookkeeping(&self) -> bool {
        let Survey { store, record, .. } = &self.survey;
        if self.goal == Goal::Destroy {
            return store.has_content() || store.has_lease();
        }
        let stored = record.clone().unwrap_or_default();
        !self.current_record().0.is_subset(&stored.0) || !store.intents().is_empty()
    }
}

/// Finding this out at DeleteCluster would be too late: the nodes would be gone by then.
fn check_unprotected(session: &Session, survey: &Survey) -> Result<()> {
    let protected =
        survey.inventory.ours::<Cluster>().filter(|(_, cluster)| cluster.config.deletion_protection);
    let problems = protected.map(|(_, cluster)| {
        let apply = session.command_line("apply");
        Problem::new(
            "cluster.deletionProtection",
            format!("the cluster {} has deletion protection", cluster.id),
        )
        .help(format!("set it to false, run `{apply} --allow exposure`, and then destroy"))
    });
    session.reject(problems.collect())
}
