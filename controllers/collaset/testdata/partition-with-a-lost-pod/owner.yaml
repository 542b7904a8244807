# ID 0 returns as it was, and only ID 1 is updated.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  updateStrategy: {rollingUpdate: {byPartition: {partition: 1}}}
