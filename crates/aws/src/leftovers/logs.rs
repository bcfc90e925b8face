//! The log group that EKS makes again when its last events arrive after ours was deleted.

use eksact_engine::{Leftover, Trace};

use super::{Estate, leftover};
use crate::prelude::*;
use crate::storage::LogGroup;

pub struct RemadeLogGroup;

impl Leftover for RemadeLogGroup {
    const INFO: &'static KindInfo = &KindInfo {
        rights: Rights {
            read: "logs:DescribeLogGroups logs:ListTagsForResource",
            delete: "logs:DeleteLogGroup",
            ..Rights::NONE
        },
        ..leftover("leftover-log-group", "log group")
    };
    const GROUP: &'static str = "logGroups";
    type Api = Estate;
    type Id = String;

    async fn find(estate: &Estate) -> Result<Vec<Trace>> {
        if !estate.had_logs {
            return Ok(Vec::new());
        }
        // EKS gives it neither tags nor a retention. Either shows that somebody wants it.
        let is_bare = |live: &Live<LogGroup>| live.tags.is_empty() && live.config.retention_days.is_none();
        Ok(read(estate).await?.into_iter().filter(is_bare).map(|live| Trace::new(live.id)).collect())
    }

    async fn delete(estate: &Estate, name: &String) -> Result<()> {
        maybe(estate.aws.logs().delete_log_group().log_group_name(name).send()).await.map(drop)
    }
}

async fn read(estate: &Estate) -> Result<Vec<Live<LogGroup>>> {
    LogGroup::list(&estate.aws, &Scope::Ids([LogGroup::name_for(&estate.aws.cluster)].into())).await
}
