# cert-manager issues and renews the webhook's certificate. The Job keeps only the Admin API's.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificate.yaml
patches:
  - target: {kind: ValidatingWebhookConfiguration, name: kongrant}
    patch: |-
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: kongrant
        annotations: {cert-manager.io/inject-ca-from: kongrant/kongrant-webhook}
  - target: {kind: Job, name: kongrant-certificates}
    patch: |-
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --webhook=kongrant}
      - {op: remove, path: /spec/template/spec/containers/0/args/1}
  - target: {kind: Role, name: kongrant-certificates}
    patch: |-
      - {op: replace, path: /rules/0/resourceNames, value: [kong-admin, kong-admin-client]}
  - target: {kind: Secret, name: kongrant-webhook}
    patch: '{$patch: delete, apiVersion: v1, kind: Secret, metadata: {name: kongrant-webhook}}'
  - target: {name: kongrant-webhook-trust}
    patch: '{$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: kongrant-webhook-trust}}'
