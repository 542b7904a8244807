apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata:
  name: shop
spec:
  image: shop:1
  env:
    - name: TOKEN
      valueFrom:
        secretKeyRef: {name: admin, key: token}
