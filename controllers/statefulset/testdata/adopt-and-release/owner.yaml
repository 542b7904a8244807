apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
  uid: the-set
spec:
  replicas: 2
  serviceName: peers
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  podManagementPolicy: Parallel
