//! `disown`.

use crate::arguments::{Cloud, Disown, Format};
use crate::error::Result;
use crate::output::{Line, prompt, say};
use crate::run::{Goal, Proposal, Run, Session, consent};

pub async fn disown(arguments: &Disown, cloud: &Cloud) -> Result<()> {
    let Disown { source, address, checks, confirm, format } = arguments;
    let mut session = Session::open(source, cloud).await?;
    session.selection.only.extend(address.as_ref().map(Into::into));
    session.skipped_checks.clone_from(&checks.skipped);
    let name = session.file.name.as_str();
    if let Some(given) = confirm {
        consent::check_name(given, name)?;
    }
    let proposal = Proposal::for_writing(&session, Goal::Disown).await?;
    let has_changes = !proposal.plan.is_empty();
    let must_ask = has_changes && confirm.is_none();
    proposal.present(*format, must_ask && prompt::can_ask())?;
    if must_ask {
        consent::by_name(name, "disown")?;
    }
    Run::new(proposal, *format).carry_out(must_ask).await?;
    if let Some(address) = address.as_ref().filter(|_| has_changes && *format == Format::Text) {
        say([Line::new(format!(
            "Take {address} out of the file, or the next apply will try to make it again."
        ))]);
    }
    Ok(())
}
