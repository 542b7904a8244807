apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: old
  creationTimestamp: "2020-01-01T00:00:00Z"
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: example.com/disks
volumeBindingMode: Immediate
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: new-b
  creationTimestamp: "2021-01-01T00:00:00Z"
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: example.com/disks
volumeBindingMode: Immediate
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: new-a
  creationTimestamp: "2021-01-01T00:00:00Z"
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: example.com/disks
volumeBindingMode: Immediate
