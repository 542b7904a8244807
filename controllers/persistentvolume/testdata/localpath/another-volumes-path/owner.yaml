apiVersion: v1
kind: PersistentVolume
metadata:
  name: pvc-the-claim
  uid: the-volume
  finalizers: [external-provisioner.volume.kubernetes.io/finalizer]
  annotations:
    pv.kubernetes.io/provisioned-by: formation-sdk.io/local-path
    formation/attempt: c0f06d3ffc85/1/1893456000
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: "/var/lib/formation/volumes/pvc-another"}
  claimRef: {namespace: default, name: data, uid: the-claim}
  persistentVolumeReclaimPolicy: Delete
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]}]}}
status: {phase: Released}
