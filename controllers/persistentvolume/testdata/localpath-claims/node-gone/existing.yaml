apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk
provisioner: formation-sdk.io/local-path
volumeBindingMode: WaitForFirstConsumer
