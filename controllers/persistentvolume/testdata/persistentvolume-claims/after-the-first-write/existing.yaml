apiVersion: v1
kind: PersistentVolume
metadata:
  name: chosen
  annotations:
    pv.kubernetes.io/bound-by-controller: "yes"
spec:
  storageClassName: disk
  capacity: {storage: 9Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
  claimRef: {namespace: default, name: data, uid: the-claim}
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: better
spec:
  storageClassName: disk
  capacity: {storage: 2Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
