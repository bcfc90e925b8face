# A cluster whose pods and Services have IPv6 addresses.
base:
  kubernetesVersion: "1.36"
  network: {zones: 2, ipv6: true}
  nodeGroups:
    eks: {size: 1}
    own: {managed: false, size: 1}

rows:
  - key: cluster.ipFamily
    read: >-
      [cluster().kubernetesNetworkConfig.ipFamily, statements('iam.nodes')[].Action[],
       sort(ec2('route_tables', 'network.routes.private')[0].Routes[?DestinationIpv6CidrBlock == '::/0'][].keys(@)[] | [?contains(@, 'Gateway')])]
    steps:
      - {set: ipv6, reads: [ipv6, ["ec2:AssignIpv6Addresses"], [EgressOnlyInternetGatewayId]]}
      - {set: ipv4, refused: ipFamily}
      - {set: ~, refused: ipFamily}
