---
# group: revision
apiVersion: apps/v1
data:
  spec:
    template:
      $patch: replace
      metadata:
        labels:
          app: agent
      spec:
        containers:
        - image: v1
          name: app
          resources: {}
kind: ControllerRevision
metadata:
  annotations:
    deprecated.daemonset.template.generation: "1"
  labels:
    app: agent
    controller-revision-hash: 569dddd6f5
  name: agent-569dddd6f5
  namespace: default
revision: 1
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: agent-
  labels:
    app: agent
    controller-revision-hash: 569dddd6f5
    pod-template-generation: "1"
  namespace: default
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - a
  containers:
  - image: v1
    name: app
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/disk-pressure
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/memory-pressure
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/pid-pressure
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
