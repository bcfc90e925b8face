use aws_sdk_ec2::types::{AttributeBooleanValue, ResourceType, SubnetState};
use ipnet::Ipv4Net;

use super::blockers::{self, Blocked};
use super::ec2;
use crate::prelude::*;

pub struct Subnet {
    pub vpc: Late<VpcId>,
    pub zone: String,
    pub cidr: Ipv4Net,
    pub public_addresses: bool,
}

impl Kind for Subnet {
    const INFO: &'static KindInfo = &KindInfo {
        rights: Rights {
            read: "ec2:DescribeSubnets",
            create: "ec2:CreateSubnet",
            update: "ec2:ModifySubnetAttribute",
            tag: "ec2:CreateTags ec2:DeleteTags",
            delete: "ec2:DeleteSubnet",
            ..Rights::NONE
        },
        ..KindInfo::new("subnet", "subnet", Discovery::Tag)
    };
    type Api = Aws;
    type Id = SubnetId;

    fn fields(&self) -> Fields {
        let Self { vpc, zone, cidr, public_addresses } = self;
        Fields::new()
            .replace("vpc", vpc)
            .replace("zone", zone)
            .replace("cidr", cidr.to_string())
            .update("publicAddresses", public_addresses)
    }

    async fn list(aws: &Aws, scope: &Scope) -> Result<Vec<Live<Self>>> {
        let request = aws.ec2().describe_subnets().filters(ec2::scoped(aws, scope, "subnet-id"));
        let subnets = call(request.into_paginator().items().send().try_collect()).await?;
        subnets.iter().map(Self::decode).collect()
    }

    async fn create(&self, aws: &Aws, cx: &Context) -> Result<SubnetId> {
        let request = aws.ec2().create_subnet().vpc_id(cx.get(&self.vpc)?).availability_zone(&self.zone);
        let request = request
            .cidr_block(self.cidr.to_string())
            .tag_specifications(ec2::tagged(ResourceType::Subnet, cx.tags()));
        Ok(required(call(request.send()).await?.subnet.and_then(|subnet| subnet.subnet_id), "subnet id")?
            .into())
    }

    async fn update(&self, aws: &Aws, _: &Context, live: &Live<Self>) -> Result<()> {
        let flag = AttributeBooleanValue::builder().value(self.public_addresses).build();
        call(aws.ec2().modify_subnet_attribute().subnet_id(&live.id).map_public_ip_on_launch(flag).send())
            .await
            .map(drop)
    }

    async fn delete(aws: &Aws, live: &Live<Self>) -> Result<()> {
        let deleted = maybe(aws.ec2().delete_subnet().subnet_id(&live.id).send()).await;
        blockers::explain(aws, Blocked::Subnet(&live.id), deleted).await
    }

    ec2::retag_by_id!();
}

impl Subnet {
    pub(crate) fn decode(subnet: &aws_sdk_ec2::types::Subnet) -> Result<Live<Self>> {
        let config = Self {
            vpc: late(subnet.vpc_id()),
            zone: required(subnet.availability_zone.clone(), "zone")?,
            cidr: ec2::cidr(subnet.cidr_block())?,
            public_addresses: subnet.map_public_ip_on_launch.unwrap_or_default(),
        };
        let status = if subnet.state == Some(SubnetState::Pending) {
            Status::Busy("pending".into())
        } else {
            Status::Ready
        };
        Ok(Live::new(required(subnet.subnet_id(), "subnet id")?, config, ec2::read_tags(subnet.tags()))
            .with_status(status))
    }
}
