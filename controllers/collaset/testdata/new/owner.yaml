# The hashes in this case are stored in clusters. If the claims' moved, pods would get empty volumes.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v2}]}
  namingStrategy: {podNamingSuffixPolicy: PersistentSequence}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
