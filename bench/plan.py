"""An empty plan by each tool in turn, in one sandbox that adds 50 ms to each call."""

import shutil

from bench import tools
from bench.measure import COST_TITLES, cells, header, median, row
from bench.sandbox import started

RUNS = 5


def run() -> None:
    header("Groups", "Tool", *COST_TITLES)
    with started() as sandbox:
        for count in (2, 30):
            all_tools = {"eksact": tools.eksact(sandbox, tools.groups(count))}
            all_tools |= {name: tools.peer(sandbox, name, count) for name in tools.PEERS}
            sandbox.control("up", "--latency", "0ms")
            all_tools["eksact"].run("apply")
            all_tools["Terraform"].run("apply")
            shutil.copy(all_tools["Terraform"].folder / "terraform.tfstate", all_tools["OpenTofu"].folder)
            sandbox.control("up", "--latency", "50ms")
            rounds = [{name: tool.run("plan") for name, tool in all_tools.items()} for _ in range(RUNS)]
            costs = {name: median(it[name] for it in rounds) for name in all_tools}
            for name, cost in costs.items():
                row(count, name, *cells(cost))
            ours, peers = costs["eksact"], [costs[name] for name in tools.PEERS]
            peer = min(peers, key=lambda cost: cost.seconds)
            ratios = (
                peer.seconds / ours.seconds,
                peer.cpu_seconds / ours.cpu_seconds,
                peer.mib / ours.mib,
                peer.largest_mib / ours.largest_mib,
                peer.calls / ours.calls,
            )
            row(count, "faster peer / eksact", *(f"{ratio:.1f}" for ratio in ratios), "")
