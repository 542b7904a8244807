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
          resources:
            limits:
              memory: 1Gi
kind: ControllerRevision
metadata:
  labels:
    controller-revision-hash: 58874865fd
    formation/extendeddaemonset: agent
    formation/managed-by: extendeddaemonset
  name: agent-58874865fd
  namespace: default
revision: 1
---
# group: revision
apiVersion: v1
kind: PodTemplate
metadata:
  annotations:
    formation/hash: v1:97ac54120fa09677b98afc613327b1aee42f2d884cffcbbd3188a75896b64449
  labels:
    cluster-autoscaler.kubernetes.io/daemonset-pod: "true"
    formation/extendeddaemonset: agent
    formation/managed-by: extendeddaemonset
  name: agent
  namespace: default
template:
  metadata:
    labels:
      app: agent
  spec:
    containers:
    - image: v1
      name: app
      resources:
        limits:
          memory: 1Gi
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/daemonset-pod: "true"
  generateName: agent-
  labels:
    app: agent
    controller-revision-hash: 58874865fd
    formation/extendeddaemonset: agent
    formation/managed-by: extendeddaemonset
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
    resources:
      limits:
        memory: 1Gi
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
  - effect: NoSchedule
    key: node.kubernetes.io/network-unavailable
    operator: Exists
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/daemonset-pod: "true"
    formation/resources-hash: 5c9ed303b6c61e19
  generateName: agent-
  labels:
    app: agent
    controller-revision-hash: 58874865fd
    formation/extendeddaemonset: agent
    formation/managed-by: extendeddaemonset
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
            - b
  containers:
  - image: v1
    name: app
    resources:
      requests:
        cpu: 1500m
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
  - effect: NoSchedule
    key: node.kubernetes.io/network-unavailable
    operator: Exists
