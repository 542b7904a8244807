apiVersion: v1
kind: PersistentVolume
metadata:
  name: mine
  annotations:
    pv.kubernetes.io/bound-by-controller: "yes"
spec:
  storageClassName: disk
  capacity: {storage: 9Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
  claimRef: {namespace: default, name: data}
status: {phase: Available}
