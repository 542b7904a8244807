kind: deployment
metadata:
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    app.kubernetes.io/version: "1"
    formation/kind: deployment
    formation/workload: shop-web
  name: shop-web
spec:
  selector:
    matchLabels:
      formation/kind: deployment
      formation/workload: shop-web
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: shop-web
        app.kubernetes.io/name: web
        app.kubernetes.io/version: "1"
        formation/kind: deployment
        formation/workload: shop-web
    spec:
      containers:
      - env:
        - name: PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: shop-db
        image: shop:1
        name: web
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /ready
            port: http
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 250m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /etc/shop
          name: configmap-shop-config
        - mountPath: /etc/maybe
          name: configmap-shop-config-2
        - mountPath: /run/secrets
          name: secret-shop-db
        - mountPath: /uploads
          name: claim-shop-uploads
          readOnly: true
        - mountPath: /var/Cache
          name: emptydir-var-cache
        - mountPath: /etc/pod
          name: volume-etc-pod
        - mountPath: /cache
          name: cache
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: shop
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            formation/kind: deployment
            formation/workload: shop-web
        maxSkew: 1
        topologyKey: zone
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: shop.config
        name: configmap-shop-config
      - configMap:
          name: shop.config
          optional: true
        name: configmap-shop-config-2
      - name: secret-shop-db
        secret:
          secretName: shop-db
      - name: claim-shop-uploads
        persistentVolumeClaim:
          claimName: shop-uploads
      - emptyDir: {}
        name: emptydir-var-cache
      - downwardAPI: {}
        name: volume-etc-pod
      - name: cache
        persistentVolumeClaim:
          claimName: shop-web-cache
---
kind: statefulset
metadata:
  labels:
    app.kubernetes.io/instance: shop-db
    app.kubernetes.io/name: postgres
    app.kubernetes.io/version: "17"
    formation/kind: statefulset
    formation/workload: shop-db
  name: shop-db
spec:
  selector:
    matchLabels:
      formation/kind: statefulset
      formation/workload: shop-db
  serviceName: shop-db
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: shop-db
        app.kubernetes.io/name: postgres
        app.kubernetes.io/version: "17"
        formation/kind: statefulset
        formation/workload: shop-db
    spec:
      containers:
      - image: postgres:17
        name: postgres
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /data
          name: data
        - mountPath: /cache
          name: cache
      initContainers:
      - image: exporter:1
        name: exporter
        ports:
        - containerPort: 9187
          name: metrics
          protocol: TCP
        readinessProbe:
          exec:
            command:
            - "true"
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /cache
          name: cache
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
  - metadata:
      name: cache
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
---
data:
  user: c2hvcA==
kind: secret
metadata:
  name: shop-db
---
data:
  theme: dark
kind: configmap
metadata:
  name: shop.config
---
kind: persistentvolumeclaim
metadata:
  name: shop-uploads
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 10Gi
  storageClassName: fast
---
kind: serviceaccount
metadata:
  name: shop
---
kind: role
metadata:
  name: shop
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
---
kind: rolebinding
metadata:
  name: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: shop
subjects:
- kind: ServiceAccount
  name: shop
---
kind: service
metadata:
  labels:
    app.kubernetes.io/instance: shop-db
    app.kubernetes.io/name: postgres
    formation/kind: statefulset
    formation/workload: shop-db
  name: shop-db
spec:
  clusterIP: None
  ports:
  - name: metrics
    port: 9187
    protocol: TCP
    targetPort: metrics
  selector:
    formation/kind: statefulset
    formation/workload: shop-db
---
kind: service
metadata:
  labels:
    app.kubernetes.io/instance: shop-db
    app.kubernetes.io/name: postgres
    formation/kind: statefulset
    formation/workload: shop-db
  name: shop-db-client
spec:
  ports:
  - name: metrics
    port: 9187
    protocol: TCP
    targetPort: metrics
  selector:
    formation/kind: statefulset
    formation/workload: shop-db
---
kind: service
metadata:
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    formation/kind: deployment
    formation/workload: shop-web
  name: shop-web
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
kind: poddisruptionbudget
metadata:
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    formation/kind: deployment
    formation/workload: shop-web
  name: shop-web
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      formation/kind: deployment
      formation/workload: shop-web
---
kind: horizontalpodautoscaler
metadata:
  labels:
    app.kubernetes.io/instance: shop-web
    app.kubernetes.io/name: web
    formation/kind: deployment
    formation/workload: shop-web
  name: shop-web
spec:
  maxReplicas: 5
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 70
        type: Utilization
    type: Resource
  minReplicas: 2
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: shop-web
---
kind: ingress
metadata:
  name: shop
spec:
  ingressClassName: edge
  rules:
  - host: shop.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-web
            port:
              name: http
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop.example.com
    secretName: tls
---
kind: job
metadata:
  labels:
    app.kubernetes.io/instance: shop-migrate
    app.kubernetes.io/name: tool
    formation/kind: job
    formation/workload: shop-migrate
  name: shop-migrate
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: shop-migrate
        app.kubernetes.io/name: tool
        formation/kind: job
        formation/workload: shop-migrate
    spec:
      containers:
      - command:
        - tool
        envFrom:
        - secretRef:
            name: shop-db
        image: registry.example.com:5000/tool@sha256:0000000000000000000000000000000000000000000000000000000000000000
        name: tool
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
kind: cronjob
metadata:
  labels:
    app.kubernetes.io/instance: shop-backup
    app.kubernetes.io/name: tool
    formation/kind: cronjob
    formation/workload: shop-backup
  name: shop-backup
spec:
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            app.kubernetes.io/instance: shop-backup
            app.kubernetes.io/name: tool
            formation/kind: cronjob
            formation/workload: shop-backup
        spec:
          containers:
          - command:
            - tool
            envFrom:
            - secretRef:
                name: shop-db
            image: registry.example.com:5000/tool@sha256:0000000000000000000000000000000000000000000000000000000000000000
            name: tool
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
  schedule: '@daily'
---
kind: daemonset
metadata:
  labels:
    app.kubernetes.io/instance: shop-agent
    app.kubernetes.io/name: tool
    formation/kind: daemonset
    formation/workload: shop-agent
  name: shop-agent
spec:
  selector:
    matchLabels:
      formation/kind: daemonset
      formation/workload: shop-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: shop-agent
        app.kubernetes.io/name: tool
        formation/kind: daemonset
        formation/workload: shop-agent
    spec:
      containers:
      - command:
        - tool
        envFrom:
        - secretRef:
            name: shop-db
        image: registry.example.com:5000/tool@sha256:0000000000000000000000000000000000000000000000000000000000000000
        name: tool
---
kind: pod
metadata:
  labels:
    app.kubernetes.io/instance: shop-debug
    app.kubernetes.io/name: tool
    formation/kind: pod
    formation/workload: shop-debug
  name: shop-debug
spec:
  containers:
  - command:
    - tool
    envFrom:
    - secretRef:
        name: shop-db
    image: registry.example.com:5000/tool@sha256:0000000000000000000000000000000000000000000000000000000000000000
    name: tool
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
---
kind: persistentvolumeclaim
metadata:
  name: shop-web-cache
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
