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
        - image: v1
          name: app
kind: ControllerRevision
metadata:
  labels:
    app: web
  name: web-v1
  namespace: default
revision: 1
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
revision: 2
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: web-b5869547b
    statefulset.kubernetes.io/pod-name: web-0
  name: web-0
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-0
  subdomain: peers
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "1"
    controller-revision-hash: web-b5869547b
    statefulset.kubernetes.io/pod-name: web-1
  name: web-1
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-1
  subdomain: peers
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "2"
    controller-revision-hash: web-b5869547b
    statefulset.kubernetes.io/pod-name: web-2
  name: web-2
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-2
  subdomain: peers
