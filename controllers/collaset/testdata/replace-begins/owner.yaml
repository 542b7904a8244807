# The pair is recorded before the new pod is made.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  updateStrategy: {podUpgradePolicy: Replace}
