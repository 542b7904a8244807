apiVersion: v1
kind: PersistentVolume
metadata:
  name: a
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /srv/a}
  claimRef: {namespace: default, name: data, uid: the-claim}
  persistentVolumeReclaimPolicy: Recycle
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]}]}}
status: {phase: Released}
