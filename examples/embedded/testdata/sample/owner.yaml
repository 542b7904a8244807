apiVersion: examples.formation-sdk.io/v1alpha1
kind: Cache
metadata:
  name: sessions
spec:
  megabytes: 128
