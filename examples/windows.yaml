# Windows nodes, managed and self-managed, beside the Linux nodes that CoreDNS needs.
name: mixed-os
region: us-west-2
kubernetesVersion: "1.36"

nodeGroups:
  linux:
    instanceTypes: [m6i.large]
    size: 2
  windows:
    os: windows                   # Server 2022 Core
    instanceTypes: [m6i.xlarge]
    size: {min: 1, max: 4}
    taints: ["os=windows:NoSchedule"]
  legacy-apps:
    managed: false
    os: windows-2019-full
    instanceTypes: [m6i.xlarge]
    size: 1
    disk: {sizeGiB: 100}
    taints: ["os=windows:NoSchedule"]
    scripts:
      - Set-TimeZone -Id 'W. Europe Standard Time'
