apiVersion: v1
kind: PersistentVolume
metadata:
  name: a
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Pending}
