apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: extendeddaemonsetsettings.apps.formation-sdk.io
spec:
  group: apps.formation-sdk.io
  names:
    kind: ExtendedDaemonsetSetting
    listKind: ExtendedDaemonsetSettingList
    plural: extendeddaemonsetsettings
    singular: extendeddaemonsetsetting
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.reference.name
      name: For
      type: string
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .status.error
      name: Error
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ExtendedDaemonsetSetting gives an ExtendedDaemonSet's containers
          other resources on some nodes.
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
            description: ExtendedDaemonsetSettingSpec is what the user asks for.
            properties:
              containers:
                description: Containers replaces the whole resources of each container
                  that it names.
                items:
                  description: SettingContainer has the resources of one container.
                  properties:
                    name:
                      description: Name is that of one of the template's containers,
                        not of an init container.
                      type: string
                    resources:
                      description: Resources replaces the template's.
                      properties:
                        claims:
                          description: |-
                            Claims lists the names of resources, defined in spec.resourceClaims,
                            that are used by this container.

                            This field depends on the
                            DynamicResourceAllocation feature gate.

                            This field is immutable. It can only be set for containers.
                          items:
                            description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                            properties:
                              name:
                                description: |-
                                  Name must match the name of one entry in pod.spec.resourceClaims of
                                  the Pod where this field is used. It makes that resource available
                                  inside a container.
                                type: string
                              request:
                                description: |-
                                  Request is the name chosen for a request in the referenced claim.
                                  If empty, everything from the claim is made available, otherwise
                                  only the result of this request.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            Limits describes the maximum amount of compute resources allowed.
                            More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                          type: object
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            Requests describes the minimum amount of compute resources required.
                            If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                            otherwise to an implementation-defined value. Requests cannot exceed Limits.
                            More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                          type: object
                      type: object
                  required:
                  - name
                  - resources
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodeSelector:
                description: NodeSelector selects the nodes by label. An empty one
                  selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              reference:
                description: Reference names an ExtendedDaemonSet in the same namespace.
                properties:
                  apiVersion:
                    description: APIVersion is not compared.
                    type: string
                  kind:
                    description: Kind is not compared.
                    type: string
                  name:
                    description: Name is the ExtendedDaemonSet's.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
            required:
            - reference
            type: object
          status:
            description: ExtendedDaemonsetSettingStatus says whether a setting is
              in force.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, and any
                  that others add.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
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
              error:
                description: Error is why.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              resources:
                description: Resources lists the children in order, and then those
                  that are being removed.
                items:
                  description: ResourceStatus says where one child stands.
                  properties:
                    convergeGroup:
                      description: |-
                        ConvergeGroup names the group of the formation that holds the child.
                        It is empty for a child that has left the formation.
                      type: string
                    finished:
                      description: |-
                        Finished records that the Job of that hash has succeeded, so that it does
                        not run again once its TTL has removed it.
                      type: boolean
                    group:
                      description: Group is the child's API group, and is empty for
                        the core group.
                      type: string
                    hash:
                      description: |-
                        Hash identifies what was last applied, so that it is still known once the
                        child is gone. For a Secret it covers no value.
                      type: string
                    kept:
                      description: |-
                        Kept is there while a child is deleted in order to be created again. It
                        holds, as JSON, the old object and the values that others had set on it.
                      type: string
                    kind:
                      description: Kind is the child's kind.
                      type: string
                    lastUpdate:
                      description: LastUpdate is when the state or the hash last changed.
                      format: date-time
                      type: string
                    members:
                      description: Members is there if this is a Set. It counts the
                        members, which are not listed.
                      properties:
                        available:
                          description: Available is how many serve, and are not terminating.
                          format: int32
                          type: integer
                        existing:
                          description: Existing is how many there are, surplus and
                            terminating ones included.
                          format: int32
                          type: integer
                        upToDate:
                          description: UpToDate is how many of the wanted ones need
                            no new revision.
                          format: int32
                          type: integer
                        wanted:
                          description: Wanted is how many members there should be.
                          format: int32
                          type: integer
                      required:
                      - available
                      - existing
                      - upToDate
                      - wanted
                      type: object
                    message:
                      description: Message is the cause of the state, for people.
                      type: string
                    name:
                      description: Name is the child's name.
                      type: string
                    namespace:
                      description: Namespace is the child's namespace, and is empty
                        at cluster scope.
                      type: string
                    reason:
                      description: Reason is the cause of the state, in one CamelCase
                        word.
                      type: string
                    state:
                      description: State is Creating, Waiting, Ready, Failed or Deleting.
                      type: string
                    type:
                      description: Type is what the child is called in listings, such
                        as "configmap".
                      type: string
                    uid:
                      description: UID is the child's. It stays the owner's even if
                        all its metadata is overwritten.
                      type: string
                  required:
                  - name
                  - state
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              status:
                description: Status is valid or error. A setting in error applies
                  to no node.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name is a label on the pods, so it may have at most 63
            characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
