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
kind: ControllerRevision
metadata:
  labels:
    app: web
  name: web-v2
  namespace: default
revision: 2
---
# group: pods
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  labels:
    app: web
  name: data-web-0
  namespace: default
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: web-v2
    statefulset.kubernetes.io/pod-name: web-0
  name: web-0
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-0
  subdomain: peers
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data-web-0
---
# group: pods
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  labels:
    app: web
  name: data-web-1
  namespace: default
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "1"
    controller-revision-hash: web-v2
    statefulset.kubernetes.io/pod-name: web-1
  name: web-1
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-1
  subdomain: peers
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data-web-1
---
# group: pods
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  labels:
    app: web
  name: data-web-2
  namespace: default
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
# group: pods
apiVersion: v1
kind: Pod
metadata:
  generateName: web-
  labels:
    app: web
    apps.kubernetes.io/pod-index: "2"
    controller-revision-hash: web-v2
    statefulset.kubernetes.io/pod-name: web-2
  name: web-2
  namespace: default
spec:
  containers:
  - image: v2
    name: app
  hostname: web-2
  subdomain: peers
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data-web-2
