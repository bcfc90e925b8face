# Fences, bindings, config maps and manifests. Files are given in their inline form; `contents` has the tests of paths.
base:
  kubernetesVersion: "1.36"
  network: {zones: 2}
  nodeGroups: {general: {size: 1}}
  namespaces: {one: {}, two: {}, fenced: {}}
  manifests:
    placed: {objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: placed}}]}

rows:
  - key: namespaces.fenced.isolate
    kubectl: get networkpolicies --namespace fenced
    read: "{count: length(items || `[]`), listed: items[?metadata.name == 'fenced-allow-listed'].spec.ingress[], cni: addon('vpc-cni').configuration}"
    steps:
      - set: {allow: [{namespace: one, ports: [53], protocol: udp}, {cidr: 10.1.0.0/16}]}
        reads:
          count: 3
          cni: {enableNetworkPolicy: "true"}
          listed:
            - {from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: one}}}], ports: [{port: 53, protocol: UDP}]}
            - {from: [{ipBlock: {cidr: 10.1.0.0/16}}]}
      - set: {allow: [{namespace: two}, {cidr: "${{ network.cidr }}", ports: [443], protocol: tcp}]}
        reads:
          count: 3
          cni: {enableNetworkPolicy: "true"}
          listed:
            - {from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: two}}}]}
            - {from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 443, protocol: TCP}]}
      - {set: ~, reads: {count: 0, listed: ~, cni: {}}}

  - key: rbac.team
    kubectl: get rolebindings,clusterrolebindings --all-namespaces --selector eksact/managed
    read: "items[].[metadata.namespace, roleRef.name, subjects[].join(' ', [kind, name])]"
    steps:
      - {set: {clusterRole: edit, namespaces: [one], groups: [a], users: [ann]}, reads: [[one, edit, [Group a, User ann]]]}
      - {set: {clusterRole: view, namespaces: [two], groups: [b], users: [bob]}, reads: [[two, view, [Group b, User bob]]]}
      - {set: {clusterRole: view}, reads: [[~, view, [Group team]]]}
      - {set: ~, reads: ~}

  - key: configMaps.settings
    kubectl: get configmaps --all-namespaces --selector eksact/managed
    read: "items[?starts_with(metadata.name, 'settings')].[metadata.namespace, metadata.name, metadata.labels.team, data]"
    steps:
      - set: {name: settings.a, namespace: one, labels: {team: a}, data: {a: "${{ account }}"}, files: {f: {text: one}}}
        reads: [[one, settings.a, a, {a: "123456789012", f: one}]]
      - set: {name: settings.b, namespace: two, labels: {team: b}, data: {b: x}, files: {g: {text: two}}}
        reads: [[two, settings.b, b, {b: x, g: two}]]
      - {set: {}, reads: [[default, settings, ~, ~]]}

  - key: configMaps.seed
    kubectl: get configmap seed
    read: data.a
    steps:
      - {set: {createOnly: false, data: {a: first}}, reads: first}
      - {set: {createOnly: true, data: {a: second}}, reads: first}
      - {set: {data: {a: second}}, reads: second}

  - key: manifests.placed.namespace
    kubectl: get serviceaccounts --all-namespaces --field-selector metadata.name=placed
    read: items[].metadata.namespace
    steps:
      - {set: one, reads: [one]}
      - {set: two, reads: [two]}
      - {set: ~, reads: [default]}

  - key: manifests.quotas
    kubectl: get resourcequotas
    read: "items[].[metadata.name, spec.hard.pods]"
    steps:
      - set:
          objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {pods: 100}}}]
          files: [[{apiVersion: v1, kind: ResourceQuota, metadata: {name: b}, spec: {hard: {pods: 200}}}]]
          after: [manifests.placed]
        reads: [[a, "100"], [b, "200"]]
      - set:
          objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: b}, spec: {hard: {pods: 300}}}]
          files: [[{apiVersion: v1, kind: ResourceQuota, metadata: {name: c}, spec: {hard: {pods: 400}}}]]
          after: [addons.coredns]
        reads: [[b, "300"], [c, "400"]]
      - {set: ~, reads: ~}

  # With `wait: false` the apply ends, although the pod never becomes ready.
  - key: manifests.slow
    kubectl: get deployment slow --namespace one
    read: status.updatedReplicas == `1` && status.replicas == `1` && status.availableReplicas == `1`
    steps:
      - set:
          wait: false
          objects:
            - &slow
              apiVersion: apps/v1
              kind: Deployment
              metadata: {name: slow, namespace: one}
              spec:
                selector: {matchLabels: {app: slow}}
                template:
                  metadata: {labels: {app: slow}, annotations: {sandbox.eksact.dev/never-ready: "true"}}
                  spec: {containers: [{name: a, image: a}]}
        reads: false
      - set:
          wait: true
          objects:
            - <<: *slow
              spec:
                selector: {matchLabels: {app: slow}}
                template: {metadata: {labels: {app: slow}}, spec: {containers: [{name: a, image: a}]}}
        reads: true
      - {set: ~, reads: false}
