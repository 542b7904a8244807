apiVersion: v1
kind: PersistentVolume
metadata:
  name: a
  uid: the-volume
  annotations:
    pv.kubernetes.io/bound-by-controller: "yes"
    formation/attempt: 97d8ac683b50/1/1893456000
spec:
  storageClassName: disk
  capacity: {storage: 4Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /srv/a}
  claimRef: {namespace: default, name: data, uid: the-claim}
  persistentVolumeReclaimPolicy: Recycle
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]}]}}
status: {phase: Released}
