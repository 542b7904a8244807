# A kind that uses each feature of a schema that admission has a step for.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.test.formation-sdk.io
spec:
  group: test.formation-sdk.io
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
    - name: v0
      served: false
      storage: false
      schema:
        openAPIV3Schema: {type: object}
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - {rule: "!self.metadata.name.startsWith('bad')", message: the name must not be bad}
          properties:
            status:
              type: object
              properties:
                replicas: {type: integer, minimum: 0}
            spec:
              type: object
              default: {replicas: 1, max: 5}
              x-kubernetes-validations:
                - {rule: self.replicas <= self.max, messageExpression: "'at most %d'.format([self.max])", fieldPath: .replicas}
              properties:
                replicas: {type: integer, default: 1}
                max: {type: integer, format: int32, default: 5, maximum: 100}
                ratio: {type: number}
                mode: {type: string, enum: [fast, safe], default: safe}
                note: {type: string, nullable: true, default: none}
                code: {type: string, pattern: "^[a-z]+$", maxLength: 4}
                since: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true}
                size:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations:
                    - {rule: "quantity(self).isLessThan(quantity('1Gi'))", reason: FieldValueForbidden}
                fixed:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations:
                    - {rule: self == oldSelf}
                    - {rule: "oldSelf.hasValue() || self != 'later'", optionalOldSelf: true}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    required: [port]
                    properties:
                      port: {type: integer}
                      protocol: {type: string, default: TCP}
                limits:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      hard: {type: boolean, default: true}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
