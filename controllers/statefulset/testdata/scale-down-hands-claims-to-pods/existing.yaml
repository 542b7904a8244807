apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: web-v2, labels: {app: web}}
revision: 2
data: {spec: {template: {$patch: replace, metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: v2}]}}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  labels: {app: web, controller-revision-hash: web-v2, statefulset.kubernetes.io/pod-name: web-0}
status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: "2029-01-01T00:00:00Z"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  uid: the-pod
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: the-set, controller: true}]
  labels: {app: web, controller-revision-hash: web-v2, statefulset.kubernetes.io/pod-name: web-1}
status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: "2029-01-01T00:00:00Z"}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-web-0
  labels: {app: web}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-web-1
  labels: {app: web}
