apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: resourcecontexts.apps.formation-sdk.io
spec:
  group: apps.formation-sdk.io
  names:
    kind: ResourceContext
    listKind: ResourceContextList
    plural: resourcecontexts
    singular: resourcecontext
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ResourceContext is the record of the IDs of the CollaSet of the
          same name. Only the set writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ResourceContextSpec is what a CollaSet could not tell from
              its pods.
            properties:
              contexts:
                description: Contexts has the IDs that are taken, in order.
                items:
                  description: InstanceContext is one ID.
                  properties:
                    decorations:
                      description: Decorations names the ControllerRevisions of that
                        pod's PodDecorations.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    id:
                      description: ID is the label formation/instance-id of its pod
                        and its claims.
                      format: int32
                      type: integer
                    new:
                      description: New is true until the ID is known to have had a
                        pod.
                      type: boolean
                    replaces:
                      description: Replaces is, for a successor, the ID that it takes
                        over from.
                      format: int32
                      type: integer
                    revision:
                      description: Revision names the ControllerRevision that its
                        next pod is made from.
                      type: string
                    role:
                      description: Role is empty for one of the set's replicas.
                      type: string
                    updating:
                      description: Updating is true, in an update that is limited
                        to some pods, until it has had a pod of Revision.
                      type: boolean
                  required:
                  - id
                  - revision
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              deletions:
                additionalProperties:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                description: |-
                  Deletions has, for each name in podToDelete, the UID of the one pod that it stands for.
                  That is empty if there was none.
                type: object
            type: object
        type: object
    served: true
    storage: true
