---
# group: scrub
apiVersion: v1
kind: Pod
metadata:
  annotations:
    formation/attempt: 97d8ac683b50/1
    formation/hash: v1:cfcb8f886942afa99eb68926e4277fea4ea502617c715573140d2d9a6ca3740a
  labels:
    formation/managed-by: persistentvolume
  name: recycler-for-a-35971b-97d8ac683b50
  namespace: kube-system
spec:
  activeDeadlineSeconds: 120
  automountServiceAccountToken: false
  containers:
  - args:
    - /data
    command:
    - sh
    - -euc
    - |-
      test -d "$1"
      find "$1/." -mindepth 1 -delete
      left=$(ls -A "$1")
      test -z "$left"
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
  tolerations:
  - operator: Exists
  volumes:
  - hostPath:
      path: /srv/a
    name: vol
