---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: kongupstreams.configuration.konghq.com
spec:
  group: configuration.konghq.com
  names:
    categories:
    - kong
    kind: KongUpstream
    listKind: KongUpstreamList
    plural: kongupstreams
    singular: kongupstream
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Programmed")].status
      name: Programmed
      type: string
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
              algorithm:
                type: string
              client_certificate:
                properties:
                  id:
                    type: string
                required:
                - id
                type: object
              clientCertificateRef:
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - name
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
              hash_fallback:
                type: string
              hash_fallback_header:
                type: string
              hash_fallback_query_arg:
                type: string
              hash_fallback_uri_capture:
                type: string
              hash_on:
                type: string
              hash_on_cookie:
                type: string
              hash_on_cookie_path:
                type: string
              hash_on_header:
                type: string
              hash_on_query_arg:
                type: string
              hash_on_uri_capture:
                type: string
              healthchecks:
                properties:
                  active:
                    properties:
                      concurrency:
                        type: integer
                      headers:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        type: object
                      healthy:
                        properties:
                          http_statuses:
                            items:
                              type: integer
                            type: array
                          interval:
                            type: number
                          successes:
                            type: integer
                        type: object
                      http_path:
                        type: string
                      https_sni:
                        type: string
                      https_verify_certificate:
                        type: boolean
                      timeout:
                        type: number
                      type:
                        type: string
                      unhealthy:
                        properties:
                          http_failures:
                            type: integer
                          http_statuses:
                            items:
                              type: integer
                            type: array
                          interval:
                            type: number
                          tcp_failures:
                            type: integer
                          timeouts:
                            type: integer
                        type: object
                    type: object
                  passive:
                    properties:
                      healthy:
                        properties:
                          http_statuses:
                            items:
                              type: integer
                            type: array
                          interval:
                            type: number
                          successes:
                            type: integer
                        type: object
                      type:
                        type: string
                      unhealthy:
                        properties:
                          http_failures:
                            type: integer
                          http_statuses:
                            items:
                              type: integer
                            type: array
                          interval:
                            type: number
                          tcp_failures:
                            type: integer
                          timeouts:
                            type: integer
                        type: object
                    type: object
                  threshold:
                    type: number
                type: object
              host_header:
                type: string
              name:
                type: string
              slots:
                type: integer
              sticky_sessions_cookie:
                type: string
              sticky_sessions_cookie_path:
                type: string
              tags:
                items:
                  type: string
                type: array
              use_srv_name:
                type: boolean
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
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
