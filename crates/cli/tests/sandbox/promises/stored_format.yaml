# One of everything that has a generated name, a mark or user data.
name: frozen
region: us-west-2
kubernetesVersion: "1.36"
tags: {team: a}

network:
  zones: 2
  privateSubnets: [10.0.0.0/19, 10.0.32.0/19]
  endpoints: [s3, sts]

cluster:
  oidc: true
  encryption: {}
  logs: {}
  endpoint: {allowFrom: {cidrs: [10.1.0.0/16]}}

access:
  - {role: developers, grants: [view]}

securityGroups:
  web: {ingress: [{ports: [80], cidrs: [10.0.0.0/16]}]}

defaults:
  nodeGroups: {size: 1, labels: {pool: a}, taints: ["a=b:PreferNoSchedule"]}

nodeGroups:
  managed: {subnets: [10.0.0.0/19], maxPods: 50, scripts: [echo hello]}
  linux:
    managed: false
    size: null
    sizePerSubnet: {min: 1, max: 2}
    subnets: [10.0.0.0/19]
    iamPolicies: [AmazonSSMManagedInstanceCore]
    scaleOnCpu: {atLeast: 80, atMost: 5}
    sleep: {from: "0 0 29 2 *", until: "1 0 29 2 *"}
  rocket: {managed: false, os: bottlerocket, scripts: [echo hello]}
  windows: {managed: false, os: windows, maxPods: 20}

fargateProfiles:
  batch: {subnets: [10.0.0.0/19], selectors: [{namespace: batch}]}

addons:
  aws-ebs-csi-driver: {}

karpenter: {}
