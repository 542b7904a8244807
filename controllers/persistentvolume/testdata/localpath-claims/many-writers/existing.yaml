apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk
provisioner: formation-sdk.io/local-path
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Node
metadata: {name: node-1, labels: {kubernetes.io/hostname: node-1}}
