# Add-ons and Karpenter, and the roles that their pods get.
given:
  - call: iam create_role
    with:
      RoleName: dns
      AssumeRolePolicyDocument: &for-pods
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: pods.eks.amazonaws.com}, Action: ["sts:AssumeRole", "sts:TagSession"]}
  - {call: iam create_role, with: {RoleName: other-dns, AssumeRolePolicyDocument: *for-pods}}

base:
  kubernetesVersion: "1.36"
  network: {zones: 2}
  nodeGroups: {general: {size: 1}}
  addons: {aws-ebs-csi-driver: {}, aws-efs-csi-driver: {}, external-dns: {}, metrics-server: {}}

rows:
  - key: addons.kube-proxy.enabled
    read: addon('kube-proxy').status
    steps:
      - {set: true, reads: ACTIVE}
      - {set: false, reads: ~}
      - {set: ~, reads: ACTIVE}

  - key: addons.metrics-server.version
    read: addon('metrics-server').addonVersion
    steps:
      - {set: v0.9.0-eksbuild.1, reads: v0.9.0-eksbuild.1}
      - {set: v0.10.0-eksbuild.1, reads: v0.10.0-eksbuild.1}
      - {set: ~, reads: v0.11.0-eksbuild.1}

  # EKS moves this one by one minor version at a time.
  - key: addons.vpc-cni.version
    read: addon('vpc-cni').addonVersion
    steps:
      - {set: v1.23.0-eksbuild.1, reads: v1.23.0-eksbuild.1}
      - {set: v1.20.0-eksbuild.1, reads: v1.20.0-eksbuild.1}
      - {set: ~, reads: v1.22.0-eksbuild.1}

  - key: addons.coredns.configuration
    read: addon('coredns').configuration
    steps:
      - {set: {replicaCount: 1, podLabels: {of: "${{ cluster.name }}"}}, reads: {replicaCount: 1, podLabels: {of: keys}}}
      - {set: {replicaCount: 3}, reads: {replicaCount: 3}}
      - {set: ~, reads: {}}

  - key: addons.vpc-cni.via
    read: >-
      {irsa: role(addon('vpc-cni').serviceAccountRoleArn).Policies,
       pods: role(addon('vpc-cni').identities."aws-node").Policies,
       nodes: contains(role(managed_group('general').nodeRole).Policies, 'AmazonEKS_CNI_Policy')}
    steps:
      - {set: pod-identity, reads: {irsa: ~, pods: [AmazonEKS_CNI_Policy], nodes: false}}
      - {set: irsa, reads: {irsa: [AmazonEKS_CNI_Policy], pods: ~, nodes: false}}
      - {set: ~, reads: {irsa: ~, pods: ~, nodes: true}}

  - key: addons.external-dns.role
    read: named(addon('external-dns').identities."external-dns")
    steps:
      - {set: dns, reads: dns}
      - {set: other-dns, reads: other-dns}
      - {set: ~, reads: addons.external-dns.role}

  - key: addons.aws-efs-csi-driver.iamPolicies
    read: role(addon('aws-efs-csi-driver').identities."efs-csi-controller-sa").Policies
    steps:
      - {set: [ReadOnlyAccess], reads: [ReadOnlyAccess]}
      - {set: [AmazonS3FullAccess, AmazonEFSCSIDriverPolicy], reads: [AmazonEFSCSIDriverPolicy, AmazonS3FullAccess]}
      - {set: ~, reads: [AmazonEFSCSIDriverPolicy]}

  - key: addons.aws-ebs-csi-driver
    read: >-
      role_at('addons.aws-ebs-csi-driver.role').AssumeRolePolicyDocument.Statement[0].Condition.StringEquals
        | sort(values(@)[])
    steps:
      - {set: {via: irsa, serviceAccount: one}, reads: [sts.amazonaws.com, "system:serviceaccount:kube-system:one"]}
      - {set: {via: irsa, serviceAccount: two}, reads: [sts.amazonaws.com, "system:serviceaccount:kube-system:two"]}
      - set: ~
        reads: ["arn:aws:eks:us-west-2:123456789012:cluster/keys", ebs-csi-controller-sa, kube-system]

  - key: addons.aws-ebs-csi-driver.storageClass
    kubectl: get storageclass gp3
    read: provisioner && [provisioner, parameters, metadata.annotations."storageclass.kubernetes.io/is-default-class"]
    steps:
      - {set: true, reads: &class [ebs.csi.aws.com, {type: gp3, encrypted: "true"}, "true"]}
      - {set: false, reads: ~}
      - {set: ~, reads: *class}

  - key: karpenter
    read: >-
      {pods: identities()[?named(roleArn) == 'karpenter.role'].[namespace, serviceAccount],
       trusts: role_at('karpenter.role').AssumeRolePolicyDocument.Statement[0].Condition.StringEquals.*[] | @ && sort(@),
       nodes: role_at('karpenter.nodeRole').[entry(Arn).type, Policies[?!starts_with(@, 'AmazonE')]],
       rules: length(aws('events', 'list_rules', `{}`).Rules),
       queues: length(aws('sqs', 'list_queues', `{}`).QueueUrls || `[]`),
       found: ec2('subnets', 'network')[].Tags."karpenter.sh/discovery"}
    steps:
      - set: {namespace: scaling, serviceAccount: controller, via: pod-identity, iamPolicies: [ReadOnlyAccess]}
        reads:
          pods: [[scaling, controller]]
          trusts: ["arn:aws:eks:us-west-2:123456789012:cluster/keys", controller, scaling]
          nodes: [EC2_LINUX, [AmazonSSMManagedInstanceCore, ReadOnlyAccess]]
          <<: &around {rules: 5, queues: 1, found: [keys, keys]}
      - set: {namespace: nodes, serviceAccount: scaler, via: irsa, iamPolicies: [AmazonS3FullAccess]}
        reads:
          pods: []
          trusts: [sts.amazonaws.com, "system:serviceaccount:nodes:scaler"]
          nodes: [EC2_LINUX, [AmazonS3FullAccess, AmazonSSMManagedInstanceCore]]
          <<: *around
      - set: {}
        reads:
          pods: [[kube-system, karpenter]]
          trusts: ["arn:aws:eks:us-west-2:123456789012:cluster/keys", karpenter, kube-system]
          nodes: [EC2_LINUX, [AmazonSSMManagedInstanceCore]]
          <<: *around
      - {set: ~, reads: {pods: [], trusts: ~, nodes: ~, rules: 0, queues: 0, found: []}}
