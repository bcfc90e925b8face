"""Builds one cluster, checks each part of it in turn, and tears it down. Run it after `sandbox env`."""

import time

from conformance import access, account, addons, clusters, leftovers, node_groups
from conformance.rig import Platform, listing

CHECKS = (
    account.build_network,
    account.identities_and_keys,
    account.idempotency_and_paging,
    account.scaling_groups,
    account.monitoring_and_events,
    clusters.creation,
    access.entries_and_policies,
    access.authentication_modes,
    addons.before_compute,
    node_groups.creation,
    addons.updates_and_identities,
    node_groups.configuration,
    node_groups.rolls,
    node_groups.failures,
    node_groups.self_managed,
    addons.fargate,
    leftovers.service_balancer,
    leftovers.application_balancer,
    leftovers.interfaces_volumes_and_instances,
    clusters.updates,
    clusters.upgrade,
    clusters.auto_mode,
    clusters.teardown,
    account.teardown,
)


def main() -> None:
    before, platform = listing(), Platform()
    for check in CHECKS:
        started = time.monotonic()
        check(platform)
        name = f"{check.__module__.rpartition('.')[2]}.{check.__name__}"
        print(f"ok  {name} ({time.monotonic() - started:.1f} s)", flush=True)
    assert listing() == before, f"left behind: {listing() ^ before}"


main()
