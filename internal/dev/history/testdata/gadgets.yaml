apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.history.formation-sdk.io
spec:
  group: history.formation-sdk.io
  scope: Namespaced
  names: {kind: Gadget, listKind: GadgetList, plural: gadgets, singular: gadget}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              mode: {type: string, default: fast}
              settings:
                type: object
                additionalProperties: {type: string}
              tags:
                type: array
                x-kubernetes-list-type: set
                items: {type: string}
              args:
                type: array
                items: {type: string}
              listeners:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items:
                  type: object
                  required: [port]
                  properties:
                    port: {type: integer}
                    protocol: {type: string, default: TCP}
                    timeoutSeconds: {type: integer, default: 30}
              users:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    role: {type: string, default: reader}
              backup:
                type: object
                properties:
                  schedule: {type: string}
                  keep: {type: integer, default: 7}
              issuer:
                type: object
                x-kubernetes-validations:
                - rule: has(self.selfSigned) != has(self.acme)
                  message: set exactly one of selfSigned and acme
                properties:
                  selfSigned:
                    type: object
                    properties:
                      days: {type: integer}
                  acme:
                    type: object
                    required: [server]
                    properties:
                      server: {type: string}
