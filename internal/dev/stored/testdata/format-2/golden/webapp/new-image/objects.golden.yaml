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
# group: migrate
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    formation/hash: v1:b8dedb042b1684047db6a774a4534b96fe57c2e98ce95c144c9cf5ac0b514802
  labels:
    app.kubernetes.io/instance: shop-migrate
    app.kubernetes.io/name: migrate
    app.kubernetes.io/version: 17-alpine
    formation/kind: job
    formation/managed-by: webapp
    formation/workload: shop-migrate
  name: shop-migrate
  namespace: default
spec:
  template:
    metadata:
      annotations:
        formation/inputs: stamp
      labels:
        app.kubernetes.io/instance: shop-migrate
        app.kubernetes.io/name: migrate
        app.kubernetes.io/version: 17-alpine
        formation/kind: job
        formation/workload: shop-migrate
    spec:
      containers:
      - command:
        - sh
        - -c
        - |-
          psql -v ON_ERROR_STOP=1 -v release="$RELEASE" <<'SQL'
          CREATE TABLE IF NOT EXISTS releases (image text PRIMARY KEY, at timestamptz DEFAULT now());
          INSERT INTO releases (image) VALUES (:'release') ON CONFLICT DO NOTHING;
          SQL
        env:
        - name: PGHOST
          value: shop-db
        - name: PGUSER
          value: postgres
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: shop-db
        - name: RELEASE
          value: nginxinc/nginx-unprivileged:1.28-alpine
        image: postgres:17-alpine
        name: migrate
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
      restartPolicy: Never
      securityContext:
        fsGroup: 70
        runAsGroup: 70
        runAsNonRoot: true
        runAsUser: 70
        seccompProfile:
          type: RuntimeDefault
---
# group: serve
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    formation/hash: v1:0ccd978a365318197cec3c3377c07eca575fc1d3230f6f67fd825e6b9d54c146
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    app.kubernetes.io/version: 1.28-alpine
    formation/kind: deployment
    formation/managed-by: webapp
    formation/workload: shop-web
  name: shop-web
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      formation/kind: deployment
      formation/workload: shop-web
  template:
    metadata:
      annotations:
        formation/inputs: stamp
      labels:
        app.kubernetes.io/instance: shop-web
        app.kubernetes.io/name: web
        app.kubernetes.io/version: 1.28-alpine
        formation/kind: deployment
        formation/workload: shop-web
    spec:
      containers:
      - env:
        - name: PGHOST
          value: shop-db
        - name: PGUSER
          value: postgres
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: shop-db
        - name: ROLE
          value: web
        - name: LOG_LEVEL
          value: info
        image: nginxinc/nginx-unprivileged:1.28-alpine
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        name: web
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        readinessProbe:
          tcpSocket:
            port: http
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /etc/webapp
          name: configmap-shop-config
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 35
      volumes:
      - configMap:
          name: shop-config
        name: configmap-shop-config
---
# group: serve
apiVersion: v1
kind: Service
metadata:
  annotations:
    formation/hash: v1:8607eb45ccc2344ce434b634ec20eb3062d653d6f4faf7d46c6b4d95e2539548
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    formation/kind: deployment
    formation/managed-by: webapp
    formation/workload: shop-web
  name: shop-web
  namespace: default
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: http
  selector:
    formation/kind: deployment
    formation/workload: shop-web
---
# group: serve
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    formation/hash: v1:16f1aecbfcc4401b40a8e94e553ea43ba300fca52b0e3358036aadde5875382a
  labels:
    app.kubernetes.io/instance: shop-worker
    app.kubernetes.io/name: worker
    app.kubernetes.io/version: 1.28-alpine
    formation/kind: deployment
    formation/managed-by: webapp
    formation/workload: shop-worker
  name: shop-worker
  namespace: default
spec:
  selector:
    matchLabels:
      formation/kind: deployment
      formation/workload: shop-worker
  template:
    metadata:
      annotations:
        formation/inputs: stamp
      labels:
        app.kubernetes.io/instance: shop-worker
        app.kubernetes.io/name: worker
        app.kubernetes.io/version: 1.28-alpine
        formation/kind: deployment
        formation/workload: shop-worker
    spec:
      containers:
      - env:
        - name: PGHOST
          value: shop-db
        - name: PGUSER
          value: postgres
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: shop-db
        - name: ROLE
          value: worker
        - name: LOG_LEVEL
          value: info
        image: nginxinc/nginx-unprivileged:1.28-alpine
        name: worker
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /etc/webapp
          name: configmap-shop-config
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - configMap:
          name: shop-config
        name: configmap-shop-config
