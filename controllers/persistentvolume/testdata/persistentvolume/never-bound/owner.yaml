apiVersion: v1
kind: PersistentVolume
metadata:
  name: a
  annotations:
    pv.kubernetes.io/bound-by-controller: "yes"
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
  claimRef: {namespace: default, name: data, uid: the-claim}
  persistentVolumeReclaimPolicy: Delete
status: {phase: Available}
