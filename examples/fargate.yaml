# No EC2 nodes at all: CoreDNS and the applications run on Fargate.
name: serverless
region: us-west-2
kubernetesVersion: "1.36"

fargateProfiles:
  system:
    selectors:
      - namespace: kube-system
  apps:
    selectors:
      - namespace: apps
      - {namespace: "team-*", labels: {compute: fargate}}

namespaces:
  apps: {podSecurity: baseline}
