apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata:
  name: shop
spec:
  image: nginxinc/nginx-unprivileged:1.27-alpine
  web:
    replicas: 3
    pod:
      nodeSelector: {pool: web}
    containers:
      - name: web
        resources:
          limits: {memory: 256Mi}
        readinessProbe: {periodSeconds: 3}
    storage:
      - {name: uploads, type: create, size: 2Gi, mountPath: /uploads}
  database:
    storage:
      - {name: data, size: 20Gi}
