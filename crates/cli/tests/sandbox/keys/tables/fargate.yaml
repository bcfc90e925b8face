# Fargate profiles.
given:
  - call: iam create_role
    with:
      RoleName: pods
      AssumeRolePolicyDocument: &for-fargate
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: eks-fargate-pods.amazonaws.com}, Action: "sts:AssumeRole"}]
  - {call: iam create_role, with: {RoleName: other-pods, AssumeRolePolicyDocument: *for-fargate}}

base:
  kubernetesVersion: "1.36"
  network: {zones: 2}
  fargateProfiles:
    system: {selectors: [{namespace: kube-system}]}
    given: {selectors: [{namespace: given}]}

rows:
  - key: fargateProfiles.apps
    read: fargate_profile('apps') | @ && sort_by(selectors, &namespace)[].[namespace, labels || `{}`]
    steps:
      - {set: {selectors: [{namespace: web, labels: {runs: fargate}}]}, reads: [[web, {runs: fargate}]]}
      - set: {selectors: [{namespace: "web-*", labels: {size: small}}, {namespace: jobs}]}
        reads: [[jobs, {}], ["web-*", {size: small}]]
      - {set: ~, reads: ~}

  - key: fargateProfiles.given.subnets
    read: ranges(fargate_profile('given').subnets)
    steps:
      - {set: [private-a], reads: [10.0.0.0/19]}
      - {set: [private-b], reads: [10.0.32.0/19]}
      - {set: ~, reads: [10.0.0.0/19, 10.0.32.0/19]}

  - key: fargateProfiles.given.role
    read: named(fargate_profile('given').podExecutionRoleArn)
    steps:
      - {set: pods, reads: pods}
      - {set: other-pods, reads: other-pods}
      - {set: ~, reads: iam.fargate}

  - key: fargateProfiles.system.iamPolicies
    read: role(fargate_profile('system').podExecutionRoleArn).Policies
    steps:
      - {set: [CloudWatchAgentServerPolicy], reads: [AmazonEKSFargatePodExecutionRolePolicy, CloudWatchAgentServerPolicy]}
      - {set: [ReadOnlyAccess], reads: [AmazonEKSFargatePodExecutionRolePolicy, ReadOnlyAccess]}
      - {set: ~, reads: [AmazonEKSFargatePodExecutionRolePolicy]}
