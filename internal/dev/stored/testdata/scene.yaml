# What a recording starts from. scene_test.go takes it from there.
apiVersion: v1
kind: Namespace
metadata: {name: stored}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: formation-sdk.io/local-path
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata: {name: shop}
spec:
  image: shop:1
  replicas: 1
  worker: true
  env: [{name: LOG_LEVEL, value: info}]
  config: {greeting: "Grüße & <welcome>\n"}
  web:
    containers:
      - name: web
        resources: {limits: {memory: 256Mi}}
        readinessProbe: {periodSeconds: 3}
    storage: [{name: uploads, type: create, size: 2Gi, mountPath: /uploads}]
  database:
    storage: [{name: data, size: 20Gi}]
---
apiVersion: examples.formation-sdk.io/v1alpha1
kind: WebApp
metadata: {name: upgrading}
spec:
  image: shop:1
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: v1}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: app, image: v1}]}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: ExtendedDaemonsetSetting
metadata: {name: large}
spec:
  reference: {name: canary}
  nodeSelector: {matchLabels: {kubernetes.io/hostname: node-1}}
  containers: [{name: app, resources: {limits: {memory: 1Gi}}}]
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: ExtendedDaemonSet
metadata: {name: canary}
spec:
  strategy: {canary: {duration: 1h, autoFail: {canaryTimeout: 2h}}}
  template:
    metadata: {labels: {app: canary}}
    spec: {containers: [{name: app, image: v1}]}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: ExtendedDaemonSet
metadata: {name: paused}
spec:
  strategy: {canary: {validationMode: manual}}
  template:
    metadata: {labels: {app: paused}}
    spec: {containers: [{name: app, image: v1}]}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: ExtendedDaemonSet
metadata: {name: failed}
spec:
  strategy: {canary: {}}
  template:
    metadata: {labels: {app: failed}}
    spec: {containers: [{name: app, image: v1}]}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: PodDecoration
metadata: {name: mesh}
spec:
  selector: {matchLabels: {app: in-place}}
  template:
    metadata: [{patchPolicy: Overwrite, labels: {meshed: "true"}}]
    containers: [{name: proxy, image: proxy, injectPolicy: AfterPrimaryContainer}]
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: in-place}
spec:
  replicas: 2
  updateStrategy: {rollingUpdate: {byPartition: {partition: 1}}}
  selector: {matchLabels: {app: in-place}}
  template:
    metadata: {labels: {app: in-place}}
    spec: {containers: [{name: app, image: v1}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: replace}
spec:
  replicas: 1
  updateStrategy: {podUpgradePolicy: Replace}
  selector: {matchLabels: {app: replace}}
  template:
    metadata: {labels: {app: replace}}
    spec: {containers: [{name: app, image: v1}]}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: drain}
spec:
  replicas: 2
  scaleStrategy: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}
  selector: {matchLabels: {app: drain}}
  template:
    metadata: {labels: {app: drain}}
    spec: {containers: [{name: app, image: v1}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: leaving}
spec:
  replicas: 1
  namingStrategy: {podNamingSuffixPolicy: PersistentSequence}
  selector: {matchLabels: {app: leaving}}
  template:
    metadata: {labels: {app: leaving}}
    spec: {containers: [{name: app, image: v1}]}
---
# A pod that has no node is the only one that a new hash of its claim would replace at once.
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: pending, labels: {pending: "true"}}
spec:
  replicas: 1
  selector: {matchLabels: {app: pending}}
  template:
    metadata: {labels: {app: pending}}
    spec: {nodeSelector: {pool: none}, containers: [{name: app, image: v1}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: bound}
spec:
  storageClassName: bound
  persistentVolumeReclaimPolicy: Retain
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  nfs: {server: nfs.invalid, path: /bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound}
spec:
  storageClassName: bound
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: released}
spec:
  storageClassName: released
  persistentVolumeReclaimPolicy: Retain
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  nfs: {server: nfs.invalid, path: /released}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: released}
spec:
  storageClassName: released
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: scrubbed}
spec:
  storageClassName: scrubbed
  persistentVolumeReclaimPolicy: Recycle
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  nfs: {server: nfs.invalid, path: /scrubbed}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: scrubbed}
spec:
  storageClassName: scrubbed
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: provisioning}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: legacy}
data: {MODE: old}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: legacy}
spec:
  selector: {matchLabels: {app: legacy}}
  template:
    metadata: {labels: {app: legacy}}
    spec:
      containers: [{name: web, image: "web:1", envFrom: [{configMapRef: {name: legacy}}]}]
---
apiVersion: test.formation-sdk.io/v1
kind: Widget
metadata: {name: adopter}
---
apiVersion: test.formation-sdk.io/v1
kind: Widget
metadata: {name: steady}
---
apiVersion: test.formation-sdk.io/v1
kind: Widget
metadata: {name: rotating}
---
apiVersion: test.formation-sdk.io/v1
kind: Widget
metadata: {name: shrinking}
