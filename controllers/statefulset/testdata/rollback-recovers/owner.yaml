apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
  annotations: {formation/recover-rollout: "true"}
spec:
  replicas: 2
  serviceName: peers
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v1}]}
