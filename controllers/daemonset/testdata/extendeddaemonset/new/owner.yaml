# The two hashes in this case are stored in clusters. If one moved, an upgrade could restart pods.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: ExtendedDaemonSet
metadata: {name: agent}
spec:
  strategy: {rollingUpdate: {slowStartAdditiveIncrease: 5}}
  template:
    metadata: {name: ignored, labels: {app: agent}}
    spec:
      containers: [{name: app, image: v1, resources: {limits: {memory: 1Gi}}}]
