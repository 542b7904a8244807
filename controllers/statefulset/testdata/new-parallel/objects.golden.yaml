---
# group: revision
apiVersion: apps/v1
data:
  spec:
    template:
      $patch: replace
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: v2
          name: app
          resources: {}
kind: ControllerRevision
metadata:
  labels:
    app: web
    controller.kubernetes.io/hash: b5869547b
  name: web-b5869547b
  namespace: default
revision: 1
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "5"
    controller-revision-hash: web-b5869547b
    statefulset.kubernetes.io/pod-name: web-5
  name: web-5
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-5
  subdomain: peers
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "6"
    controller-revision-hash: web-b5869547b
    statefulset.kubernetes.io/pod-name: web-6
  name: web-6
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-6
  subdomain: peers
