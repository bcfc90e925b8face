//! `plan`, `apply` and `destroy`.

use std::process::ExitCode;

use crate::arguments::{Apply, Cloud, Destroy, Format, Plan, command_line};
use crate::error::Result;
use crate::output::{self, Line, prompt, say, style, summary};
use crate::run::{Goal, Proposal, Run, Session, Survey, consent};

const HAS_CHANGES: u8 = 2;

pub async fn plan(arguments: &Plan, cloud: &Cloud) -> Result<ExitCode> {
    let &Plan { ref source, detailed_exitcode, destroy, delete_volumes, ref part, refresh_versions, format } =
        arguments;
    let mut session = Session::open(source, cloud).await?;
    (session.selection, session.deletes_volumes) = (part.selection(), delete_volumes);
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
            let destroying = if delete_volumes { "destroy --delete-volumes" } else { "destroy" };
            let command = session.command_line(if destroy { destroying } else { apply });
            summary::next(&command_line(&command, part.flags()));
        }
    }
    Ok(match detailed_exitcode {
        true if !proposal.plan.unread.is_empty() => ExitCode::FAILURE,
        true if !proposal.plan.is_empty() => HAS_CHANGES.into(),
        _ => ExitCode::SUCCESS,
    })
}

pub async fn apply(arguments: &Apply, cloud: &Cloud) -> Result<()> {
    let &Apply { ref source, yes, ref allow, ref part, refresh_versions, force_drain, format } = arguments;
    let mut session = Session::open(source, cloud).await?;
    (session.selection, session.forces_drains) = (part.selection(), force_drain);
    let proposal = Proposal::for_writing(&session, Goal::Apply { refresh_versions }).await?;
    let (has_changes, is_new) = (!proposal.plan.is_empty(), proposal.view().is_new);
    let will_ask = has_changes && !yes && prompt::can_ask();
    proposal.present(format, will_ask)?;
    if has_changes {
        consent::to_apply(&proposal.plan, yes, allow)?;
    }
    let has_left_out = !proposal.plan.left_out.is_empty();
    Run::new(proposal, format).carry_out(will_ask).await?;
    if has_left_out && format == Format::Text {
        say([Line::styled(
            style::CAUTION,
            "This run was partial, and the platform does not match the file yet.",
        )]);
        summary::next(&session.command_line("plan"));
    } else if has_changes && format == Format::Text {
        summary::next(&session.command_line(if is_new { "kubeconfig" } else { "output" }));
    }
    Ok(())
}

pub async fn destroy(arguments: &Destroy, cloud: &Cloud) -> Result<()> {
    let Destroy { source, confirm, delete_volumes, force_drain, format } = arguments;
    let mut session = Session::open(source, cloud).await?;
    (session.deletes_volumes, session.forces_drains) = (*delete_volumes, *force_drain);
    let name = session.file.name.as_str();
    if let Some(given) = confirm {
        consent::check_name(given, name)?;
    }
    let proposal = Proposal::for_writing(&session, Goal::Destroy).await?;
    let must_ask = !proposal.plan.is_empty() && confirm.is_none();
    proposal.present(*format, must_ask && prompt::can_ask())?;
    if must_ask {
        consent::by_name(name, "destroy")?;
    }
    Run::new(proposal, *format).carry_out(must_ask).await
}
