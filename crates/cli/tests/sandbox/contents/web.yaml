# Spelt in the ways that the API server respells, fills in or drops.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, creationTimestamp: null, labels: {tier: front}}
spec:
  replicas: 1
  strategy: {}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: false
      volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0440}}]
      containers:
        - name: web
          image: example.com/web:1
          env: [{name: A, value: a}, {name: B, value: ""}, {name: CLUSTER, value: "${{ cluster.arn }}"}]
          ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
          resources: {requests: {cpu: 0.1, memory: 1024Ki}}
status: {}
---
apiVersion: v1
kind: List
items:
  - apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata: {name: idle}
    spec: {maxReplicas: 2, targetCPUUtilizationPercentage: 70, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: web}
    spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: gathered}
    aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}
    rules: []
