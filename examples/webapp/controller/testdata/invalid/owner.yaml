apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata:
  name: shop
spec:
  image: nginxinc/nginx-unprivileged:1.27-alpine
  replicas: -1
  wroker: true
