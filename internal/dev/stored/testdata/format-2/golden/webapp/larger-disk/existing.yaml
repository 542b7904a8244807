# The first two groups as "render" prints them, ready, and the claim of the database.
---
# group: config
apiVersion: v1
data:
  password: generated000
kind: Secret
metadata:
  annotations:
    formation/generated: password
    formation/hash: redacted
  labels:
    formation/managed-by: webapp
  name: shop-db
  namespace: default
---
# group: config
apiVersion: v1
data:
  greeting: Welcome to the shop
kind: ConfigMap
metadata:
  annotations:
    formation/hash: v1:5ad20bb1ef1fbdc237315fb29155e91bac7647fb13fe307db77dc06be7f3db14
  labels:
    formation/managed-by: webapp
  name: shop-config
  namespace: default
---
# group: database
apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    formation/hash: v1:850a6f46ce6d862afccc175ffc55b497557ddf0a2e5920d3bb0487cabfde8579
  labels:
    app.kubernetes.io/instance: shop-db
    app.kubernetes.io/name: postgres
    app.kubernetes.io/version: 17-alpine
    formation/kind: statefulset
    formation/managed-by: webapp
    formation/workload: shop-db
  name: shop-db
  namespace: default
spec:
  replicas: 1
  selector:
    matchLabels:
      formation/kind: statefulset
      formation/workload: shop-db
  serviceName: shop-db
  template:
    metadata:
      annotations:
        formation/inputs: stamp
      labels:
        app.kubernetes.io/instance: shop-db
        app.kubernetes.io/name: postgres
        app.kubernetes.io/version: 17-alpine
        formation/kind: statefulset
        formation/workload: shop-db
    spec:
      containers:
      - env:
        - name: PGDATA
          value: /var/lib/postgresql/data/pgdata
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: shop-db
        image: postgres:17-alpine
        name: postgres
        ports:
        - containerPort: 5432
          name: sql
          protocol: TCP
        readinessProbe:
          exec:
            command:
            - pg_isready
            - --host=127.0.0.1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /var/lib/postgresql/data
          name: data
      securityContext:
        fsGroup: 70
        runAsGroup: 70
        runAsNonRoot: true
        runAsUser: 70
        seccompProfile:
          type: RuntimeDefault
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}
---
# group: database
apiVersion: v1
kind: Service
metadata:
  annotations:
    formation/hash: v1:efa1bed41be03cb90edb1001f55cad6cfdc246da5fdc18bf77d76a5947194974
  labels:
    app.kubernetes.io/instance: shop-db
    app.kubernetes.io/name: postgres
    formation/kind: statefulset
    formation/managed-by: webapp
    formation/workload: shop-db
  name: shop-db
  namespace: default
spec:
  clusterIP: None
  ports:
  - name: sql
    port: 5432
    protocol: TCP
    targetPort: sql
  selector:
    formation/kind: statefulset
    formation/workload: shop-db
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-shop-db-0
  labels: {formation/kind: statefulset, formation/workload: shop-db}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
status: {phase: Bound, capacity: {storage: 1Gi}}
