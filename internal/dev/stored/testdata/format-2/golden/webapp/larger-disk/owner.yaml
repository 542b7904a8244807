apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata:
  name: shop
spec:
  image: nginxinc/nginx-unprivileged:1.27-alpine
  replicas: 2
  worker: true
  env:
    - name: LOG_LEVEL
      value: info
  config:
    greeting: Welcome to the shop
  database:
    storage:
      - {name: data, size: 5Gi}
