apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata:
  name: shop
spec:
  image: nginxinc/nginx-unprivileged:1.27-alpine
  web:
    containers:
      - {name: wbe, image: other}
  database:
    replicas: 3
