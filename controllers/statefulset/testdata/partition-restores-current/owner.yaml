apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
spec:
  replicas: 3
  serviceName: peers
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  updateStrategy: {rollingUpdate: {partition: 2}}
status: {replicas: 0, availableReplicas: 0, currentRevision: web-v1}
