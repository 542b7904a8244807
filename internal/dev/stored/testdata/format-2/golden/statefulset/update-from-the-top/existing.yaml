apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: web-v1, labels: {app: web}}
revision: 1
data: {spec: {template: {$patch: replace, metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: v1}]}}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  labels: {app: web, controller-revision-hash: web-v1, statefulset.kubernetes.io/pod-name: web-0}
status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: "2029-01-01T00:00:00Z"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  labels: {app: web, controller-revision-hash: web-v1, statefulset.kubernetes.io/pod-name: web-1}
status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: "2029-01-01T00:00:00Z"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-2
  labels: {app: web, controller-revision-hash: web-v1, statefulset.kubernetes.io/pod-name: web-2}
status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: "2029-01-01T00:00:00Z"}]}
