apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  uid: the-claim
  annotations:
    volume.kubernetes.io/storage-provisioner: formation-sdk.io/local-path
    volume.kubernetes.io/selected-node: node-1
spec:
  storageClassName: disk
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 2Gi}}
status: {phase: Pending}
