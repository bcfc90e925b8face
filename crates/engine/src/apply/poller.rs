//! Lets all the steps that wait on one kind share their reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::observe::{Driver, Observed};
use crate::{Result, Scope};

#[derive(Default)]
pub(super) struct Poller {
    /// Held throughout by a step of a kind that allows one at a time.
    pub turn: Mutex<()>,
    /// The ids that the next listing must cover.
    asked: Mutex<BTreeSet<String>>,
    /// Held during a listing.
    answers: Mutex<BTreeMap<String, Result<Option<Arc<Observed>>>>>,
}

impl Poller {
    /// The resource, from a listing that started after this call did. One step polls any one id.
    pub async fn read(&self, driver: &dyn Driver, id: &str) -> Result<Option<Arc<Observed>>> {
        self.asked.lock().await.insert(id.to_owned());
        let mut answers = self.answers.lock().await;
        if !answers.contains_key(id) {
            let scope = Scope::Ids(std::mem::take(&mut *self.asked.lock().await));
            let found = driver.list(&scope).await;
            for id in scope.named() {
                let answer = found.as_ref().map(|found| found.iter().find(|live| live.id == *id).cloned());
                answers.insert(id.clone(), answer.map_err(Clone::clone));
            }
        }
        answers.remove(id).unwrap_or(Ok(None))
    }
}
