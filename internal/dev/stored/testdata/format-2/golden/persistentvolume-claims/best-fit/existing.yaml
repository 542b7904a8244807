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
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: large
spec:
  storageClassName: disk
  capacity: {storage: 9Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: tie-b
spec:
  storageClassName: disk
  capacity: {storage: 3Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: tie-a
spec:
  storageClassName: disk
  capacity: {storage: 3Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: shared
spec:
  storageClassName: disk
  capacity: {storage: 2Gi}
  accessModes: [ReadWriteOnce, ReadWriteMany]
  nfs: {server: nfs.example.com, path: /exports/a}
status: {phase: Available}
