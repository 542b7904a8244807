{{- $labels := dict "app.kubernetes.io/name" "store" "app.kubernetes.io/instance" .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {app.kubernetes.io/managed-by: "{{ .Release.Service }}"}
stringData:
  PASSWORD: first password
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-left
data:
  note: nobody takes this over
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector: {{ toJson $labels }}
  ports:
  - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  annotations:
spec:
  replicas: 2
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson (merge (dict "helm.sh/chart" "store-1.0.0") $labels) }}
      annotations: {checksum/config: abc}
    spec:
      securityContext: {}
      containers:
      - name: store
        image: {{ .Values.image }}
        ports: [{name: http, containerPort: 8080}]
        envFrom: [{secretRef: {name: "{{ .Release.Name }}"}}]
        readinessProbe: {httpGet: {port: http}, periodSeconds: 1}
        resources: {}
        volumeMounts: [{name: scratch, mountPath: /a, subPath: a}, {name: scratch, mountPath: /b, subPath: b}]
      volumes: [{name: scratch, emptyDir: {}}]
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
