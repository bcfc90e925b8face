# Nodes with no way to the internet. They reach AWS, and the images in ECR, through VPC endpoints.
name: isolated
region: us-west-2
kubernetesVersion: "1.36"

network:
  zones: 2
  publicSubnets: []
  nat: none                       # brings the endpoints that nodes need; `endpoints` lists your own

nodeGroups:
  general:
    instanceTypes: [m6i.large]
    size: {min: 2, max: 5}
