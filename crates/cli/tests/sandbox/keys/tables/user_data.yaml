# What a node is told at boot, in each system's format.
base:
  kubernetesVersion: "1.36"
  network: {zones: 2}
  defaults:
    nodeGroups: {managed: false, size: {min: 0, max: 1}}
  nodeGroups:
    linux: {}
    rocket: {os: bottlerocket}
    windows: {os: windows}
    eks-linux: {managed: true, labels: {by: eks}}
    eks-rocket: {managed: true, os: bottlerocket, labels: {by: eks}}
    eks-windows: {managed: true, os: windows}
    raw: {}

rows:
  - key: nodeGroups.linux
    read: user_data('linux')
    steps:
      - set:
          labels: {tier: web, example.com/team: a}
          taints: ["busy=very:PreferNoSchedule"]
          maxPods: 58
          kubelet: {config: {evictionHard: {memory.available: 200Mi}}, flags: [--v=2]}
          scripts: ["echo one", "#!/usr/bin/env python3\nprint('${{ cluster.name }}')\n"]
        reads:
          scripts: ["#!/bin/bash\necho one", "#!/usr/bin/env python3\nprint('keys')\n"]
          config:
            cluster: &cluster {name: keys, apiServerEndpoint: <endpoint>, certificateAuthority: <authority>, cidr: 172.20.0.0/16}
            kubelet:
              config: {maxPods: 58, evictionHard: {memory.available: 200Mi}}
              flags: ["--node-labels=example.com/team=a,tier=web", "--register-with-taints=busy=very:PreferNoSchedule", --v=2]
      - set:
          labels: {tier: batch}
          taints: ["gpu:NoSchedule"]
          maxPods: 110
          kubelet: {config: {serializeImagePulls: false}, flags: [--v=4]}
          scripts: ["echo two"]
        reads:
          scripts: ["#!/bin/bash\necho two"]
          config:
            cluster: *cluster
            kubelet:
              config: {maxPods: 110, serializeImagePulls: false}
              flags: [--node-labels=tier=batch, "--register-with-taints=gpu=:NoSchedule", --v=4]
      - {set: ~, reads: {scripts: [], config: {cluster: *cluster}}}

  # EKS adds the cluster's details and the labels.
  - key: nodeGroups.eks-linux
    read: user_data('eks-linux')
    steps:
      - set: {maxPods: 58, kubelet: {flags: [--v=2]}}
        reads: {scripts: [], config: {kubelet: {config: {maxPods: 58}, flags: [--v=2]}}}
      - {set: {scripts: ["echo one"]}, reads: {scripts: ["#!/bin/bash\necho one"], config: ~}}
      - {set: ~, reads: ~}

  - key: nodeGroups.rocket
    read: user_data('rocket').settings
    steps:
      - set:
          labels: {example.com/team: a}
          taints: ["busy=very:PreferNoSchedule", "busy=very:NoExecute"]
          maxPods: 58
          kubelet: {config: {evictionHard: {memory.available: 200Mi}}}
          settings: {motd: one, kubernetes: {log-level: 4}}
          scripts: ["echo one"]
        reads:
          motd: one
          kubernetes:
            <<: &joins {cluster-name: keys, api-server: <endpoint>, cluster-certificate: <authority>, cluster-dns-ip: 172.20.0.10}
            node-labels: {example.com/team: a}
            node-taints: {busy: ["very:PreferNoSchedule", "very:NoExecute"]}
            max-pods: 58
            eviction-hard: {memory.available: 200Mi}
            log-level: 4
          bootstrap-containers:
            script-1: {mode: once, essential: true, user-data: "#!/bin/bash\necho one"}
      - set: {settings: {kernel: {sysctl: {vm.max_map_count: "262144"}}}}
        reads: {kernel: {sysctl: {vm.max_map_count: "262144"}}, kubernetes: *joins}
      - {set: ~, reads: {kubernetes: *joins}}

  - key: nodeGroups.eks-rocket
    read: user_data('eks-rocket')
    steps:
      - {set: {maxPods: 58}, reads: {settings: {kubernetes: {max-pods: 58}}}}
      - {set: {settings: {motd: two}}, reads: {settings: {motd: two}}}
      - {set: ~, reads: ~}

  - key: nodeGroups.windows
    read: user_data('windows').lines
    steps:
      - set: {labels: {tier: web}, taints: ["os=windows:NoSchedule"], maxPods: 20, kubelet: {flags: [--v=2]}, scripts: [Write-Host one]}
        reads:
          - <powershell>
          - Write-Host one
          - >-
            & "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" -EKSClusterName 'keys' -APIServerEndpoint '<endpoint>'
            -Base64ClusterCA '<authority>' -ServiceCIDR '172.20.0.0/16'
            -KubeletExtraArgs '--node-labels=tier=web --register-with-taints=os=windows:NoSchedule --v=2 --max-pods=20'
          - </powershell>
      - set: ~
        reads:
          - <powershell>
          - >-
            & "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" -EKSClusterName 'keys' -APIServerEndpoint '<endpoint>'
            -Base64ClusterCA '<authority>' -ServiceCIDR '172.20.0.0/16'
          - </powershell>

  - key: nodeGroups.eks-windows.scripts
    read: user_data('eks-windows').lines
    steps:
      - {set: [Write-Host one], reads: [<powershell>, Write-Host one, </powershell>]}
      - {set: [Write-Host one, Write-Host two], reads: [<powershell>, Write-Host one, Write-Host two, </powershell>]}
      - {set: ~, reads: ~}

  - key: nodeGroups.raw.userData
    read: user_data('raw')
    steps:
      - {set: "#!/bin/sh\njoin ${{ cluster.endpoint }} ${HOME}\n", reads: {lines: ["#!/bin/sh", "join <endpoint> ${HOME}"]}}
      - {set: "#cloud-config\nruncmd: [join]\n", reads: {lines: ["#cloud-config", "runcmd: [join]"]}}
      - {set: ~, reads: {scripts: [], config: {cluster: *cluster}}}
