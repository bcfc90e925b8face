# Who may use the cluster, and namespaces.
given:
  - {call: iam create_user, with: {UserName: releaser, Path: /ci/}}

base:
  kubernetesVersion: "1.36"
  network: {zones: 2, nat: none}
  namespaces: {team-a: {}}

rows:
  - key: access[]
    read: "[entry('role/admin$'), entry('role/poweruser')][*].grants"
    steps:
      - {set: {role: admin, grants: [view]}, reads: [{AmazonEKSViewPolicy: cluster}]}
      - set: {role: "arn:aws:iam::123456789012:role/poweruser", grants: [edit]}
        reads: [{AmazonEKSEditPolicy: cluster}]
      - {set: ~, reads: []}

  - key: access[]
    read: "[entry('user/deployer'), entry('releaser')][*].principalArn"
    steps:
      - {set: {user: deployer}, reads: ["arn:aws:iam::123456789012:user/deployer"]}
      - {set: {user: releaser}, reads: ["arn:aws:iam::123456789012:user/ci/releaser"]}
      - {set: ~, reads: []}

  - key: access[]
    read: entry('AWSReservedSSO').principalArn
    steps:
      - set: {permissionSet: PlatformAdmin}
        reads: arn:aws:iam::123456789012:role/aws-reserved/sso.amazonaws.com/us-west-2/AWSReservedSSO_PlatformAdmin_0123456789abcdef
      - {set: {permissionSet: Auditor}, refused: "there is no role for the permission set Auditor"}
      - {set: ~, reads: ~}

  - key: access[]
    read: entry('role/developers').grants
    steps:
      - set: {role: developers, grants: [view, {policy: edit, namespaces: [team-a]}]}
        reads: {AmazonEKSViewPolicy: cluster, AmazonEKSEditPolicy: [team-a]}
      - set: {role: developers, grants: [AmazonEKSAdminViewPolicy, {policy: view, namespaces: [team-a, "dev-*"]}]}
        reads: {AmazonEKSAdminViewPolicy: cluster, AmazonEKSViewPolicy: ["dev-*", team-a]}
      - {set: {role: developers}, reads: {}}

  - key: access[]
    read: entry('role/readonly').[username, sort(kubernetesGroups)]
    steps:
      - set: {role: readonly, username: "reader:{{SessionName}}", groups: [readers]}
        reads: ["reader:{{SessionName}}", [readers]]
      - {set: {role: readonly, username: auditor, groups: [auditors, viewers]}, reads: [auditor, [auditors, viewers]]}
      - {set: {role: readonly}, reads: ["arn:aws:sts::123456789012:assumed-role/readonly/{{SessionName}}", []]}

  - key: access[]
    read: entry('role/legacy-workers').type
    steps:
      - {set: {role: legacy-workers, node: linux}, reads: EC2_LINUX}
      - {set: {role: legacy-workers, node: windows}, reads: EC2_WINDOWS}
      - {set: {role: legacy-workers}, reads: STANDARD}

  - key: access[]
    kubectl: get configmap aws-auth --namespace kube-system
    read: "[contains(data.mapAccounts || '', '111122223333'), contains(data.mapAccounts || '', '444455556666')]"
    steps:
      - {set: {wholeAccount: "111122223333"}, reads: [true, false]}
      - {set: {wholeAccount: "444455556666"}, reads: [false, true]}
      - {set: ~, reads: [false, false]}

  - key: cluster.authenticationMode
    read: cluster().accessConfig.authenticationMode
    steps:
      - {set: api-and-config-map, reads: API_AND_CONFIG_MAP}
      - {set: api-and-config-map, reads: API_AND_CONFIG_MAP}
      - {set: ~, reads: API}
      - {set: api-and-config-map, refused: "EKS cannot turn aws-auth on again"}
      - {set: api, reads: API}

  - key: namespaces.team-a.labels
    kubectl: get namespace team-a
    read: metadata.labels.[team, "example.com/tier"]
    steps:
      - {set: {team: a}, reads: [a, ~]}
      - {set: {team: b, example.com/tier: gold}, reads: [b, gold]}
      - {set: ~, reads: [~, ~]}

  - key: namespaces.team-a.annotations
    kubectl: get namespace team-a
    read: metadata.annotations."example.com/owner"
    steps:
      - {set: {example.com/owner: "Ann, of ${{ cluster.name }}"}, reads: "Ann, of keys"}
      - {set: {example.com/owner: Bo}, reads: Bo}
      - {set: ~, reads: ~}

  - key: namespaces.team-a.podSecurity
    kubectl: get namespace team-a
    read: metadata.labels."pod-security.kubernetes.io/enforce"
    steps:
      - {set: restricted, reads: restricted}
      - {set: baseline, reads: baseline}
      - {set: ~, reads: ~}

  - key: namespaces.passing
    kubectl: get namespace passing
    read: status.phase
    steps:
      - {set: {}, reads: Active}
      - {set: ~, reads: ~}
