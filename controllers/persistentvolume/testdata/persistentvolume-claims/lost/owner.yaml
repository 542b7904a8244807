apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  uid: the-claim
  annotations:
    pv.kubernetes.io/bind-completed: "yes"
spec:
  storageClassName: disk
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2Gi}}
  volumeName: gone
status: {phase: Bound, capacity: {storage: 2Gi}}
