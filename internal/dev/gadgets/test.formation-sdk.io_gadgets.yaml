---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gadgets.test.formation-sdk.io
spec:
  group: test.formation-sdk.io
  names:
    kind: Gadget
    listKind: GadgetList
    plural: gadgets
    singular: gadget
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              image:
                type: string
              replicas:
                format: int32
                type: integer
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                format: int64
                type: integer
              resources:
                items:
                  properties:
                    convergeGroup:
                      type: string
                    finished:
                      type: boolean
                    group:
                      type: string
                    hash:
                      type: string
                    kept:
                      type: string
                    kind:
                      type: string
                    lastUpdate:
                      format: date-time
                      type: string
                    members:
                      properties:
                        available:
                          format: int32
                          type: integer
                        existing:
                          format: int32
                          type: integer
                        upToDate:
                          format: int32
                          type: integer
                        wanted:
                          format: int32
                          type: integer
                      required:
                      - available
                      - existing
                      - upToDate
                      - wanted
                      type: object
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    reason:
                      type: string
                    state:
                      type: string
                    type:
                      type: string
                    uid:
                      type: string
                  required:
                  - name
                  - state
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              image:
                type: string
              size:
                format: int32
                type: integer
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                format: int64
                type: integer
              resources:
                items:
                  properties:
                    convergeGroup:
                      type: string
                    finished:
                      type: boolean
                    group:
                      type: string
                    hash:
                      type: string
                    kept:
                      type: string
                    kind:
                      type: string
                    lastUpdate:
                      format: date-time
                      type: string
                    members:
                      properties:
                        available:
                          format: int32
                          type: integer
                        existing:
                          format: int32
                          type: integer
                        upToDate:
                          format: int32
                          type: integer
                        wanted:
                          format: int32
                          type: integer
                      required:
                      - available
                      - existing
                      - upToDate
                      - wanted
                      type: object
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    reason:
                      type: string
                    state:
                      type: string
                    type:
                      type: string
                    uid:
                      type: string
                  required:
                  - name
                  - state
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
