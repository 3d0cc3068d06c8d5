---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: konnectgatewaycontrolplanes.konnect.konghq.com
spec:
  group: konnect.konghq.com
  names:
    categories:
    - kong
    kind: KonnectGatewayControlPlane
    listKind: KonnectGatewayControlPlaneList
    plural: konnectgatewaycontrolplanes
    singular: konnectgatewaycontrolplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="APIAuthResolvedRef")].status
      name: APIAuthResolvedRef
      type: string
    deprecated: true
    name: v1alpha1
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
              auth_type:
                type: string
              cloud_gateway:
                type: boolean
              cluster_type:
                type: string
              createControlPlaneRequest:
                properties:
                  auth_type:
                    type: string
                  cloud_gateway:
                    type: boolean
                  cluster_type:
                    type: string
                  description:
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  name:
                    type: string
                  proxy_urls:
                    items:
                      properties:
                        host:
                          type: string
                        port:
                          type: integer
                        protocol:
                          type: string
                      required:
                      - host
                      - port
                      - protocol
                      type: object
                    type: array
                type: object
              description:
                type: string
              konnect:
                properties:
                  authRef:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    required:
                    - name
                    type: object
                required:
                - authRef
                type: object
              labels:
                additionalProperties:
                  type: string
                type: object
              members:
                items:
                  properties:
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              mirror:
                properties:
                  konnect:
                    properties:
                      id:
                        type: string
                    required:
                    - id
                    type: object
                required:
                - konnect
                type: object
              name:
                type: string
              proxy_urls:
                items:
                  properties:
                    host:
                      type: string
                    port:
                      type: integer
                    protocol:
                      type: string
                  required:
                  - host
                  - port
                  - protocol
                  type: object
                type: array
              source:
                enum:
                - Origin
                - Mirror
                type: string
            type: object
          status:
            properties:
              clusterType:
                type: string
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
              controlPlaneID:
                x-kubernetes-preserve-unknown-fields: true
              id:
                type: string
              konnectEndpoints:
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                format: int64
                type: integer
              organizationID:
                type: string
              serverURL:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="APIAuthResolvedRef")].status
      name: APIAuthResolvedRef
      type: string
    name: v1alpha2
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
              auth_type:
                type: string
              cloud_gateway:
                type: boolean
              cluster_type:
                type: string
              createControlPlaneRequest:
                properties:
                  auth_type:
                    type: string
                  cloud_gateway:
                    type: boolean
                  cluster_type:
                    type: string
                  description:
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  name:
                    type: string
                  proxy_urls:
                    items:
                      properties:
                        host:
                          type: string
                        port:
                          type: integer
                        protocol:
                          type: string
                      required:
                      - host
                      - port
                      - protocol
                      type: object
                    type: array
                type: object
              description:
                type: string
              konnect:
                properties:
                  authRef:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    required:
                    - name
                    type: object
                required:
                - authRef
                type: object
              labels:
                additionalProperties:
                  type: string
                type: object
              members:
                items:
                  properties:
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              mirror:
                properties:
                  konnect:
                    properties:
                      id:
                        type: string
                    required:
                    - id
                    type: object
                required:
                - konnect
                type: object
              name:
                type: string
              proxy_urls:
                items:
                  properties:
                    host:
                      type: string
                    port:
                      type: integer
                    protocol:
                      type: string
                  required:
                  - host
                  - port
                  - protocol
                  type: object
                type: array
              source:
                enum:
                - Origin
                - Mirror
                type: string
            type: object
          status:
            properties:
              clusterType:
                type: string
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
              controlPlaneID:
                x-kubernetes-preserve-unknown-fields: true
              id:
                type: string
              konnectEndpoints:
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                format: int64
                type: integer
              organizationID:
                type: string
              serverURL:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
