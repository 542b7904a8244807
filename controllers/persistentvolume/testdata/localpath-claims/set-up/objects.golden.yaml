---
# group: storage
apiVersion: v1
kind: Pod
metadata:
  annotations:
    formation/attempt: f4b0afc7e8f7/1
    formation/hash: v1:df3075839a7cc9d91fe29c56e6b1c78ee2151835d6a7020ebae665ed71375a02
  labels:
    formation/managed-by: localpath-claims
  name: set-up-pvc-the-claim-f4b0afc7e8f7
  namespace: kube-system
spec:
  activeDeadlineSeconds: 120
  automountServiceAccountToken: false
  containers:
  - args:
    - /data
    - pvc-the-claim
    command:
    - sh
    - -euc
    - |-
      case $2 in "" | . | .. | */*) echo "refusing the name: $2" >&2; exit 1 ;; esac
      test -d "$1"
      test ! -L "$1/$2"
      mkdir -p "$1/$2"
      chmod 0777 "$1/$2"
    - helper
    image: busybox:1.37
    name: helper
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        add:
        - DAC_OVERRIDE
        - FOWNER
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsUser: 0
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /data
      name: vol
  enableServiceLinks: false
  nodeName: node-1
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  tolerations:
  - operator: Exists
  volumes:
  - hostPath:
      path: /var/lib/formation/volumes
      type: DirectoryOrCreate
    name: vol
