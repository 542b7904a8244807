apiVersion: v1
kind: PersistentVolume
metadata:
  name: a
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /srv/../etc}
  claimRef: {namespace: default, name: data, uid: the-claim}
  persistentVolumeReclaimPolicy: Recycle
status: {phase: Released}
