# The pod that is not ready costs nothing more, and of the others the one that has been ready least long goes.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  updateStrategy: {maxUnavailable: 2}
