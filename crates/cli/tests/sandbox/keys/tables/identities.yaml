# Roles for pods, and Cluster Autoscaler.
given:
  - call: iam create_role
    with:
      RoleName: mine
      AssumeRolePolicyDocument: &for-pods
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: pods.eks.amazonaws.com}, Action: ["sts:AssumeRole", "sts:TagSession"]}
  - {call: iam create_role, with: {RoleName: also-mine, AssumeRolePolicyDocument: *for-pods}}

base:
  kubernetesVersion: "1.36"
  network: {zones: 2}
  nodeGroups: {general: {size: 1, labels: {pool: a, disk: fast}}}
  namespaces: {one: {}, two: {}, old: {}}
  identities: {rights: {namespace: one}, given: {namespace: one}, legacy: {namespace: old}}
  autoscaler: {}
  manifests:
    prometheus:
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: servicemonitors.monitoring.coreos.com}
          spec:
            group: monitoring.coreos.com
            scope: Namespaced
            names: {kind: ServiceMonitor, plural: servicemonitors}
            versions:
              - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}

rows:
  - key: identities.app
    kubectl: get serviceaccounts --all-namespaces
    read: >-
      {accounts: items[?starts_with(metadata.name, 'app')].[metadata.namespace, metadata.name, metadata.annotations.team,
         role(metadata.annotations."eks.amazonaws.com/role-arn").Tags."eksact/address"],
       associations: identities()[?starts_with(serviceAccount, 'app')].[namespace, serviceAccount]}
    steps:
      - set: {namespace: one, serviceAccount: app-a, via: irsa, createServiceAccount: true, annotations: {team: a}}
        reads: {accounts: [[one, app-a, a, identities.app.role]], associations: []}
      - set: {namespace: two, serviceAccount: app-b, via: pod-identity, annotations: {team: b}}
        reads: {accounts: [[two, app-b, b, ~]], associations: [[two, app-b]]}
      - {set: {namespace: two, createServiceAccount: false}, reads: {accounts: [], associations: [[two, app]]}}
      - {set: ~, reads: {accounts: [], associations: []}}

  - key: identities.rights
    read: "[role_at('identities.rights.role').Policies, statements('identities.rights.role')]"
    steps:
      - set:
          iamPolicies: [ReadOnlyAccess]
          statements: [{effect: deny, actions: ["s3:*"], resources: ["*"], conditions: {Bool: {"aws:SecureTransport": false}}}]
        reads:
          - [ReadOnlyAccess]
          - [{Effect: Deny, Action: ["s3:*"], Resource: ["*"], Condition: {Bool: {"aws:SecureTransport": ["false"]}}}]
      - set:
          iamPolicies: [AmazonS3ReadOnlyAccess]
          statements: [{effect: allow, actions: ["eks:List*"], resources: ["${{ cluster.arn }}"], conditions: {StringLike: {a: [b, c]}}}]
        reads:
          - [AmazonS3ReadOnlyAccess]
          - [{Effect: Allow, Action: ["eks:List*"], Resource: ["arn:aws:eks:us-west-2:123456789012:cluster/keys"], Condition: {StringLike: {a: [b, c]}}}]
      - {set: ~, reads: [[], []]}

  - key: identities.given.role
    read: "identities()[?serviceAccount == 'given'].roleArn | role(@[0]) | Tags.\"eksact/address\" || RoleName"
    steps:
      - {set: mine, reads: mine}
      - {set: also-mine, reads: also-mine}
      - {set: ~, reads: identities.given.role}

  - key: identities.legacy
    kubectl: get namespace old
    read: >-
      [role_at('identities.legacy.role').AssumeRolePolicyDocument.Statement[0].Principal,
       metadata.annotations."iam.amazonaws.com/permitted" == join('', ['^(', role_at('identities.legacy.role').Arn, ')$'])]
    steps:
      - {set: {via: kiam, kiamServerRole: mine}, reads: [{AWS: "arn:aws:iam::123456789012:role/mine"}, true]}
      - {set: {via: kiam, kiamServerRole: also-mine}, reads: [{AWS: "arn:aws:iam::123456789012:role/also-mine"}, true]}
      - {set: ~, reads: [{Service: pods.eks.amazonaws.com}, false]}

  # Its role. The last step of the next row leaves the workload out.
  - key: autoscaler
    kubectl: get deployments --all-namespaces --selector app.kubernetes.io/name=cluster-autoscaler
    read: >-
      {pod: items[0].[metadata.namespace, spec.template.spec.serviceAccountName, keys(spec.template.metadata.annotations)[0]],
       role: role_at('autoscaler.role').[Policies, AssumeRolePolicyDocument.Statement[0].Principal.AWS, length(statements('autoscaler.role'))],
       given: identities()[?serviceAccount == 'cluster-autoscaler' && ends_with(roleArn, 'mine')].roleArn}
    steps:
      - set:
          {namespace: one, serviceAccount: scaler-a, via: kiam, kiamServerRole: mine, iamPolicies: [ReadOnlyAccess],
           statements: [{effect: allow, actions: ["autoscaling:*"], resources: ["*"], conditions: {Bool: {a: true}}}]}
        reads: {pod: [one, scaler-a, iam.amazonaws.com/role], role: [[ReadOnlyAccess], "arn:aws:iam::123456789012:role/mine", 1], given: []}
      - set:
          {namespace: two, serviceAccount: scaler-b, via: kiam, kiamServerRole: also-mine, iamPolicies: [AmazonS3ReadOnlyAccess],
           statements: [{actions: ["ec2:*"], resources: ["*"]}, {effect: deny, actions: ["s3:*"], resources: ["arn:aws:s3:::a"], conditions: {Bool: {b: true}}}]}
        reads: {pod: [two, scaler-b, iam.amazonaws.com/role], role: [[AmazonS3ReadOnlyAccess], "arn:aws:iam::123456789012:role/also-mine", 2], given: []}
      - set: {via: pod-identity, role: mine}
        reads: {pod: [kube-system, cluster-autoscaler, eksact/pod-identity-role], role: ~, given: ["arn:aws:iam::123456789012:role/mine"]}
      - {set: {role: also-mine}, reads: {pod: ~, role: ~, given: ["arn:aws:iam::123456789012:role/also-mine"]}}
      - {set: ~, reads: {pod: ~, role: [[], ~, 3], given: []}}

  - key: autoscaler
    kubectl: get deployments,servicemonitors --all-namespaces --selector eksact/managed
    read: >-
      {pod: items[?kind == 'Deployment'].spec.template.spec | [0].[containers[0].image, containers[0].args[?starts_with(@, '--scan')],
         containers[0].resources, nodeSelector, tolerations[0].key],
       monitor: items[?kind == 'ServiceMonitor'] | [0].[metadata.labels.release, spec.endpoints[0].interval]}
    steps:
      - set:
          {install: true, image: example.com/a, imageTag: v1, flags: {scan-interval: 5s}, resources: {limits: {memory: 1Gi}},
           nodeSelector: {pool: a}, tolerate: [a], serviceMonitor: {labels: {release: a}, interval: 1m}}
        reads:
          pod: ["example.com/a:v1", [--scan-interval=5s], {limits: {memory: 1Gi}}, {pool: a, kubernetes.io/os: linux}, a]
          monitor: [a, 60s]
      - set:
          {image: example.com/b, imageTag: v2, flags: {scan-interval: [1s, 2s]}, resources: {requests: {cpu: 0.2}},
           nodeSelector: {disk: fast}, tolerate: [b], serviceMonitor: {labels: {release: b}, interval: 10s}}
        reads:
          pod: ["example.com/b:v2", [--scan-interval=1s, --scan-interval=2s], {requests: {cpu: 200m}}, {disk: fast, kubernetes.io/os: linux}, b]
          monitor: [b, 10s]
      - set: ~
        reads:
          pod: ["registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1", [], {requests: {cpu: 100m, memory: 600Mi}}, {kubernetes.io/os: linux}, CriticalAddonsOnly]
          monitor: ~
      - {set: {install: false}, reads: {pod: ~, monitor: ~}}
