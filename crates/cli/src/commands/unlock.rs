//! `unlock`.

use eksact_aws::store::Store;

use crate::arguments::{Cloud, Source};
use crate::error::Result;
use crate::output::{Line, say};
use crate::run::Session;

pub async fn unlock(source: &Source, cloud: &Cloud) -> Result<()> {
    let session = Session::open(source, cloud).await?;
    let (caller, store) = tokio::join!(session.identify(), Store::read(&session.aws));
    let (_, store) = (caller?, store?);
    if !store.has_lease() {
        say([Line::new("The platform is not locked.")]);
        return Ok(());
    }
    let holders = store.holders().map(|holder| match holder.is_alive(&session.aws) {
        true => format!(
            "It was held by {holder}. If that run is alive, it stops when it next tries to renew the lock."
        ),
        false => format!("It was left by {holder}."),
    });
    let holders: Vec<_> = holders.map(Line::new).collect();
    store.unlock(&session.aws).await?;
    say([Line::new("Removed the lock.")].into_iter().chain(holders));
    Ok(())
}
