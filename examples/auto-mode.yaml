# EKS Auto Mode: AWS chooses, runs and replaces the nodes, and brings networking, DNS and storage.
name: automatic
region: us-west-2
kubernetesVersion: "1.36"

autoMode:
  nodePools: [general-purpose, system]
