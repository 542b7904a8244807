apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk
provisioner: example.com/disks
volumeBindingMode: Immediate
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: small
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
