apiVersion: v1
kind: PersistentVolume
metadata:
  name: a
  uid: the-volume
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
  claimRef: {namespace: default, name: data, uid: the-claim}
  persistentVolumeReclaimPolicy: Recycle
status: {phase: Released}
