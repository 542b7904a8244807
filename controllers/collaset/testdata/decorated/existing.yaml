apiVersion: apps.formation-sdk.io/v1alpha1
kind: PodDecoration
metadata: {name: heavy, generation: 1}
spec: {selector: {matchLabels: {app: web}}, template: {}}
status: {observedGeneration: 1, updatedRevision: heavy-1}
---
apiVersion: apps.formation-sdk.io/v1alpha1
kind: PodDecoration
metadata: {name: light, generation: 1}
spec: {selector: {matchLabels: {app: web}}, template: {}}
status: {observedGeneration: 1, updatedRevision: light-1}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: light-1, uid: light}
revision: 1
data:
  name: light
  template:
    metadata:
    - {patchPolicy: Retain, labels: {kept: light, added: light}}
    - {patchPolicy: Overwrite, labels: {changed: light, app: ignored}}
    - {patchPolicy: MergePatchJson, annotations: {json: '{"b":null,"c":2}'}}
    initContainers: [{name: setup, image: light}]
    primaryContainers:
    - {targetPolicy: First, env: [{name: A, value: light}, {name: C, value: light}]}
    - {targetPolicy: Last, image: light}
    containers: [{name: before, image: light}, {name: after, image: light, injectPolicy: AfterPrimaryContainer}]
    volumes: [{name: shared, emptyDir: {}}]
    tolerations: [{key: z, value: light}, {key: w, value: light}]
    affinity: {nodeSelectorTerms: [{matchExpressions: [{key: light, operator: Exists}]}]}
    runtimeClassName: light
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: heavy-1, uid: heavy}
revision: 1
data:
  name: heavy
  weight: 1
  template:
    initContainers: [{name: setup, image: ignored}]
    primaryContainers:
    - {targetPolicy: All, volumeMounts: [{name: shared, mountPath: /shared}]}
    - {targetPolicy: ByName, name: app, env: [{name: C, value: heavy}]}
    containers: [{name: after, image: heavy}]
    volumes: [{name: shared, emptyDir: {medium: Memory}}]
    tolerations: [{key: z, value: heavy, effect: NoSchedule}, {key: z, value: heavy, effect: NoExecute}]
    affinity:
      overrideAffinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]}}
      nodeSelectorTerms: [{matchExpressions: [{key: heavy, operator: Exists}]}]
