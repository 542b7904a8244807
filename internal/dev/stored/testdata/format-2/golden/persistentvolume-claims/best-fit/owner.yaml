apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  uid: the-claim
spec:
  storageClassName: disk
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2Gi}}
status: {phase: Pending}
