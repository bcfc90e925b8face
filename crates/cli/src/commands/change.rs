//! `plan`, `apply` and `destroy`.

use std::process::ExitCode;

use crate::arguments::{Apply, Cloud, Destroy, Format, Plan};
use crate::error::Result;
use crate::output::{self, Line, prompt, say, style, summary};
use crate::run::{Goal, Proposal, Run, Session, Survey, consent};

const HAS_CHANGES: u8 = 2;

pub async fn plan(arguments: &Plan, cloud: &Cloud) -> Result<ExitCode> {
    let &Plan { ref source, detailed_exitcode, destroy, refresh_versions, format } = arguments;
    let session = Session::open(source, cloud).await?;
    let goal = if destroy { Goal::Destroy } else { Goal::Apply { refresh_versions } };
    let (survey, model) = Survey::take(&session, goal).await?;
    for holder in survey.store.holders().filter(|holder| holder.is_alive(&session.aws)) {
        say([Line::styled(
            style::CAUTION,
            format!("This plan may not last: the platform is locked by {holder}."),
        )]);
    }

    let proposal =
        Proposal::new(&session, goal, survey, model)?.with_charts_tried().await.with_forecast().await;
    proposal.warn_of_unread();
    if format == Format::Json {
        output::json(proposal.view().json())?;
    }
    let proposal = proposal.unless_refused()?;
    if format == Format::Text {
        output::data(proposal.view().lines())?;
        if !proposal.plan.is_empty() {
            let apply = if refresh_versions { "apply --refresh-versions" } else { "apply" };
            summary::next(&session.command_line(if destroy { "destroy" } else { apply }));
        }
    }
    Ok(match detailed_exitcode {
        true if !proposal.plan.unread.is_empty() => ExitCode::FAILURE,
        true if !proposal.plan.is_empty() => HAS_CHANGES.into(),
        _ => ExitCode::SUCCESS,
    })
}

pub async fn apply(arguments: &Apply, cloud: &Cloud) -> Result<()> {
    let &Apply { ref source, yes, ref allow, refresh_versions, force_drain, format } = arguments;
    let mut session = Session::open(source, cloud).await?;
    session.forces_drains = force_drain;
    let proposal = Proposal::for_writing(&session, Goal::Apply { refresh_versions }).await?;
    let (has_changes, is_new) = (!proposal.plan.is_empty(), proposal.view().is_new);
    let will_ask = has_changes && !yes && prompt::can_ask();
    proposal.present(format, will_ask)?;
    if has_changes {
        consent::to_apply(&proposal.plan, yes, allow)?;
    }
    Run::new(proposal, format).carry_out(will_ask).await?;
    if has_changes && format == Format::Text {
        summary::next(&session.command_line(if is_new { "kubeconfig" } else { "output" }));
    }
    Ok(())
}

pub async fn destroy(arguments: &Destroy, cloud: &Cloud) -> Result<()> {
    let Destroy { source, confirm, force_drain, format } = arguments;
    let mut session = Session::open(source, cloud).await?;
    session.forces_drains = *force_drain;
    let name = session.file.name.as_str();
    if let Some(given) = confirm {
        consent::check_name(given, name)?;
    }
    let proposal = Proposal::for_writing(&session, Goal::Destroy).await?;
    let must_ask = !proposal.plan.is_empty() && confirm.is_none();
    proposal.present(*format, must_ask && prompt::can_ask())?;
    if must_ask {
        consent::to_destroy(name)?;
    }
    Run::new(proposal, *format).carry_out(must_ask).await
}
