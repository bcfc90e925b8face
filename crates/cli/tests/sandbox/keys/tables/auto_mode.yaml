# Auto Mode. Its node role is fixed while it is on, so it goes off and on again.
given:
  - call: iam create_role
    with:
      RoleName: auto-nodes
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]

base:
  kubernetesVersion: "1.36"
  network: {zones: 2}

rows:
  - key: autoMode
    kubectl: get storageclass auto-gp3
    read: >-
      {on: cluster().[computeConfig.enabled, storageConfig.blockStorage.enabled,
                      kubernetesNetworkConfig.elasticLoadBalancing.enabled],
       pools: sort(cluster().computeConfig.nodePools || `[]`),
       role: role(cluster().computeConfig.nodeRoleArn).[named(Arn), Policies],
       class: provisioner && [provisioner, parameters, metadata.annotations."storageclass.kubernetes.io/is-default-class"]}
    steps:
      - set: {nodePools: [system], iamPolicies: [AmazonSSMManagedInstanceCore], storageClass: true}
        reads:
          "on": [true, true, true]
          pools: [system]
          role: [autoMode.role, [AmazonEC2ContainerRegistryPullOnly, AmazonEKSWorkerNodeMinimalPolicy, AmazonSSMManagedInstanceCore]]
          class: &class [ebs.csi.eks.amazonaws.com, {type: gp3, encrypted: "true"}, "true"]
      - set: {nodePools: [general-purpose], iamPolicies: [ReadOnlyAccess], storageClass: false}
        reads:
          "on": [true, true, true]
          pools: [general-purpose]
          role: [autoMode.role, [AmazonEC2ContainerRegistryPullOnly, AmazonEKSWorkerNodeMinimalPolicy, ReadOnlyAccess]]
          class: ~
      - set: {}
        reads:
          "on": [true, true, true]
          pools: [general-purpose, system]
          role: [autoMode.role, [AmazonEC2ContainerRegistryPullOnly, AmazonEKSWorkerNodeMinimalPolicy]]
          class: *class
      - {set: ~, reads: {"on": [false, false, false], pools: [], role: ~, class: ~}}
      - set: {role: auto-nodes}
        reads: {"on": [true, true, true], pools: [general-purpose, system], role: [auto-nodes, []], class: *class}
      - {set: {role: legacy-workers}, refused: "EKS cannot change Auto Mode's node role while it is on"}
      - {set: {}, refused: "EKS cannot change Auto Mode's node role while it is on"}
