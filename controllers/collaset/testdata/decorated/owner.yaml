# Every part of a decoration, and the heavier one last.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, kept: own, changed: own}, annotations: {json: '{"a":1,"b":1}'}}
    spec: {containers: [{name: app, image: v1, env: [{name: A, value: own}, {name: B, value: own}]}, {name: log, image: own}]}
