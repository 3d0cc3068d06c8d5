---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: kongconsumers.configuration.konghq.com
spec:
  group: configuration.konghq.com
  names:
    categories:
    - kong
    - kong-ingress-controller
    kind: KongConsumer
    listKind: KongConsumerList
    plural: kongconsumers
    shortNames:
    - kc
    singular: kongconsumer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Programmed")].status
      name: Programmed
      type: string
    - jsonPath: .username
      name: Username
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          consumerGroups:
            items:
              type: string
            type: array
            x-kubernetes-list-type: set
          credentials:
            items:
              type: string
            type: array
            x-kubernetes-list-type: set
          custom_id:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              adopt:
                properties:
                  from:
                    type: string
                  konnect:
                    properties:
                      id:
                        type: string
                    required:
                    - id
                    type: object
                  mode:
                    type: string
                required:
                - from
                type: object
              controlPlaneRef:
                properties:
                  konnectNamespacedRef:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    required:
                    - name
                    type: object
                  type:
                    default: kic
                    enum:
                    - kic
                    - konnectNamespacedRef
                    type: string
                type: object
              tags:
                items:
                  type: string
                type: array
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
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              konnect:
                x-kubernetes-preserve-unknown-fields: true
            type: object
          username:
            type: string
        type: object
        x-kubernetes-validations:
        - message: a consumer needs a username or a custom_id
          rule: has(self.username) || has(self.custom_id)
    served: true
    storage: true
    subresources:
      status: {}
