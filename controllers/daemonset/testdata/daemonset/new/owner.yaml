apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  annotations: {deprecated.daemonset.template.generation: "1"}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: app, image: v1}]
