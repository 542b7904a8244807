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
kind: ConfigMap
metadata:
  annotations:
    formation/hash: v1:45d03420951360cdad70c61220cb9737d6f0d5a74c86d9f8b41a9b4062d961b6
  labels:
    formation/managed-by: webapp
  name: shop-config
  namespace: default
---
# group: config
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    formation/hash: v1:af1d580acd2c1ae73d7200dd9a54a9eb283fefb75fae884353a7d8a95c8e1ea4
  labels:
    formation/managed-by: webapp
  name: shop-web-uploads
  namespace: default
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 2Gi
---
# group: database
apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    formation/hash: v1:717102e0c3db79510ad93dc502ed9016ab384bebc1ca1503e1ae654d551bdfa6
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
          storage: 20Gi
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
    formation/hash: v1:03fc1049291460aedfd097cc2d8c96840110ca662d3240b0da89e7a5c06ba7c1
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
          value: nginxinc/nginx-unprivileged:1.27-alpine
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
    formation/hash: v1:de3dffe052e2b9b93ca81951cfe4035887f3a5271155ccaddf4f44a35349f47d
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    app.kubernetes.io/version: 1.27-alpine
    formation/kind: deployment
    formation/managed-by: webapp
    formation/workload: shop-web
  name: shop-web
  namespace: default
spec:
  replicas: 3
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
        app.kubernetes.io/version: 1.27-alpine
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
        image: nginxinc/nginx-unprivileged:1.27-alpine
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
          periodSeconds: 3
          tcpSocket:
            port: http
        resources:
          limits:
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /etc/webapp
          name: configmap-shop-config
        - mountPath: /uploads
          name: uploads
      nodeSelector:
        pool: web
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 35
      volumes:
      - configMap:
          name: shop-config
        name: configmap-shop-config
      - name: uploads
        persistentVolumeClaim:
          claimName: shop-web-uploads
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
