# The controller watches the listed namespaces, and has Roles only. For each of yours, copy the
# folder shop, and name it in the three places below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - discovery.yaml
  - shop
  - partners
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: kongrant, namespace: kongrant}
      spec:
        template:
          spec:
            containers:
              - name: controller
                env:
                  - {name: CONTROLLER_WATCH_NAMESPACE, value: "shop,partners"}
  - target: {kind: ValidatingWebhookConfiguration, name: kongrant}
    patch: |-
      - op: add
        path: /webhooks/0/namespaceSelector
        value:
          matchExpressions:
            - {key: kubernetes.io/metadata.name, operator: In, values: [shop, partners]}
  - target: {kind: ClusterRole|ClusterRoleBinding, name: kongrant}
    patch: '{$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: kongrant}}'
