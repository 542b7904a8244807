apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk
provisioner: example.com/disks
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: fits
spec:
  storageClassName: disk
  capacity: {storage: 2Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
