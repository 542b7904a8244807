apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
spec:
  replicas: 4
  serviceName: peers
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  podManagementPolicy: Parallel
  updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}
