apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  uid: the-claim
  finalizers: [formation/provisioning]
  annotations:
    volume.kubernetes.io/storage-provisioner: formation-sdk.io/local-path
    volume.kubernetes.io/selected-node: node-1
    formation/attempt: f4b0afc7e8f7/1/1893456000
spec:
  storageClassName: disk
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2Gi}}
status: {phase: Pending}
