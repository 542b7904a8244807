apiVersion: v1
kind: Secret
metadata:
  name: shop-db
stringData:
  password: not-ours
