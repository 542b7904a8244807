---
# group: 1
apiVersion: v1
data:
  index.html: <h1>Hello</h1>
kind: ConfigMap
metadata:
  annotations:
    formation/hash: v1:63180d4e04ccfcddcef108152e0cc3e99c54a584d477c0c12232c1cba4a90497
  labels:
    formation/managed-by: site
  name: hello
  namespace: default
---
# group: 2
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    formation/hash: v1:de0a0a1c477ee47e9be546915f27ac81874db7e94a28cc196e205a6a77a15016
  labels:
    app.kubernetes.io/instance: hello
    app.kubernetes.io/name: nginx
    app.kubernetes.io/version: 1.27-alpine
    formation/kind: deployment
    formation/managed-by: site
    formation/workload: hello
  name: hello
  namespace: default
spec:
  selector:
    matchLabels:
      formation/kind: deployment
      formation/workload: hello
  template:
    metadata:
      annotations:
        formation/inputs: stamp
      labels:
        app.kubernetes.io/instance: hello
        app.kubernetes.io/name: nginx
        app.kubernetes.io/version: 1.27-alpine
        formation/kind: deployment
        formation/workload: hello
    spec:
      containers:
      - image: nginxinc/nginx-unprivileged:1.27-alpine
        name: nginx
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /usr/share/nginx/html
          name: configmap-hello
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - configMap:
          name: hello
        name: configmap-hello
---
# group: 3
apiVersion: v1
kind: Service
metadata:
  annotations:
    formation/hash: v1:fce2d4a1b118c4141653e19cf8c8bd4e9dc721d36ae78ea8691420c05a4e2aeb
  labels:
    app.kubernetes.io/instance: hello
    app.kubernetes.io/name: nginx
    formation/kind: deployment
    formation/managed-by: site
    formation/workload: hello
  name: hello
  namespace: default
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: http
  selector:
    formation/kind: deployment
    formation/workload: hello
