//! A VPC of our own: subnets, gateways and routes.

use std::collections::{BTreeMap, BTreeSet};

use eksact_aws::eks::Cluster;
use eksact_aws::network::{ElasticIp, InternetGateway, NatGateway, RouteTable, Subnet, Vpc};
use eksact_engine::{Address, Late, Ref, Text};
use eksact_spec::document::KeyPath;
use eksact_spec::platform::Nat;

use super::layout::{self, Slot};
use super::{Network, Placement, Tier, existing, ids};
use crate::builder::Tags;
use crate::{Builder, cluster, karpenter};

const EVERYWHERE: &str = "0.0.0.0/0";

pub fn vpc_address() -> Address {
    "network.vpc".into()
}

pub fn private_routes(zone: &str) -> Ref<RouteTable> {
    Ref::to(Address::from("network.routes.private").join(zone))
}

pub fn add(b: &mut Builder) -> Network {
    let cidr = b.file.network.cidr();
    let vpc = b.add_labelled(&vpc_address(), Vpc { cidr: cidr.0, dns: true });
    let cluster = b.inventory.get::<Cluster>(&cluster::address());
    let in_cluster = b
        .inventory
        .ours::<Subnet>()
        .filter(|(_, live)| cluster.is_some_and(|it| it.config.subnets.contains(&Late::new(&live.id))));
    let cluster_zones = in_cluster.map(|(_, live)| live.config.zone.clone()).collect();
    let tags = BTreeMap::from(Tier::BOTH.map(|tier| (tier, subnet_tags(b, tier))));
    let slots = layout::slots(b, &cluster_zones);
    let mut subnets: Vec<_> =
        slots.iter().map(|slot| add_subnet(b, &vpc, slot, tags.get(&slot.tier))).collect();
    if subnets.is_empty() {
        subnets.push(existing::placeholder(b));
    }
    let live_vpc = b.inventory.get::<Vpc>(&vpc.address).map(|live| live.id.clone());
    let network = Network { vpc: vpc.id(), live_vpc, cidr, subnets, cluster_zones };
    add_routes(b, &network);
    network
}

fn subnet_tags(b: &mut Builder, tier: Tier) -> Tags {
    let own = b
        .file
        .network
        .subnet_tags
        .as_ref()
        .map(|tags| if tier == Tier::Private { &tags.private } else { &tags.public });
    let mut tags = b.tags_with(
        &KeyPath::from("network.subnetTags").key(tier.to_string()),
        own.unwrap_or(&BTreeMap::new()),
    );
    let role = if tier == Tier::Private { "internal-elb" } else { "elb" };
    tags.entry(format!("kubernetes.io/role/{role}")).or_insert("1".into());
    if tier == Tier::Private && b.file.karpenter.is_some() {
        tags.entry(karpenter::DISCOVERY_TAG.into()).or_insert(b.file.cluster_name().into());
    }
    tags
}

fn add_subnet(b: &mut Builder, vpc: &Ref<Vpc>, slot: &Slot, tags: Option<&Tags>) -> Placement {
    let (address, Slot { tier, zone, key, cidr }) = (slot.address(), slot.clone());
    let tags = b.labelled(&address, tags.cloned().unwrap_or_default());
    let mut names = Vec::from_iter(tags.get("Name").and_then(Text::reveal).map(str::to_owned));
    names.extend(b.inventory.get::<Subnet>(&address).map(|live| live.id.to_string()));
    let subnet = Subnet {
        vpc: vpc.id(),
        zone: zone.name.clone(),
        cidr: cidr.0,
        public_addresses: tier == Tier::Public,
    };
    Placement { id: b.graph.add(address, subnet, tags).id(), tier, zone, cidr, key, names }
}

/// Each zone has its own private table, so that changing the NAT mode only replaces routes.
fn add_routes(b: &mut Builder, network: &Network) {
    let table = |b: &mut Builder, address: Address, target: Option<Text>, subnets| {
        let routes = target.into_iter().map(|target| (EVERYWHERE.to_owned(), target)).collect();
        b.add_labelled(&address, RouteTable { vpc: network.vpc.clone(), routes, subnets });
        b.parts.paths.push(address);
    };
    let public = Address::from("network.routes.public");
    if network.of(Tier::Public).next().is_some() {
        let gateway = b.add_labelled(
            &"network.internetGateway".into(),
            InternetGateway { vpc: Some(network.vpc.clone()) },
        );
        table(b, public.clone(), Some(gateway.id().into()), ids(network.of(Tier::Public)));
    }
    let zones = BTreeSet::from_iter(network.of(Tier::Private).map(|subnet| subnet.zone.name.as_str()));
    let mut gateways = BTreeMap::<&str, Ref<NatGateway>>::new();
    let mut addresses = Vec::new();
    for zone in zones {
        let gateway = nat_home(b, network, zone).map(|home| {
            let gateway = gateways.entry(&home.zone.name).or_insert_with(|| {
                let address = nat_address(&home.zone.name);
                let ip = b.add_labelled(&address.join("address"), ElasticIp);
                let gateway =
                    b.add_labelled(&address, NatGateway { subnet: home.id.clone(), elastic_ip: ip.id() });
                b.graph.after(&address, [&public]);
                addresses.push(ip.get(ElasticIp::ADDRESS));
                gateway
            });
            gateway.id().into()
        });
        table(
            b,
            private_routes(zone).address,
            gateway,
            ids(network.of(Tier::Private).filter(|it| it.zone.name == zone)),
        );
    }
    b.output_list("network.natAddresses", addresses);
}

fn nat_address(zone: &str) -> Address {
    Address::from("network.nat").join(zone)
}

/// The public subnet of the gateway that serves `zone`. A gateway that exists stays where it is.
fn nat_home<'n>(b: &mut Builder, network: &'n Network, zone: &str) -> Option<&'n Placement> {
    let mode = b.file.network.nat();
    let candidates =
        Vec::from_iter(network.of(Tier::Public).filter(|it| mode == Nat::Single || it.zone.name == zone));
    let loyalty = |subnet: &&&Placement| {
        let address = nat_address(&subnet.zone.name);
        let gateway = b.inventory.get::<NatGateway>(&address).and_then(|live| live.config.subnet.known());
        (
            gateway.is_none_or(|id| !subnet.names.contains(&id.into())),
            b.inventory.get::<ElasticIp>(&address.join("address")).is_none(),
        )
    };
    let home = candidates.iter().min_by_key(loyalty).copied().filter(|_| mode != Nat::None);
    if home.is_none() && mode != Nat::None && b.is_informed() {
        b.fail("network.nat", format!("{zone} has a private subnet, but no public one for its NAT gateway"));
    }
    home
}
