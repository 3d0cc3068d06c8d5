# The generated ClusterRole as a Role, where its rules for cluster-scoped kinds give nothing.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../base/role
  - binding.yaml
patches:
  - target: {kind: Role}
    patch: '{$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: kongrant-leader-election}}'
  - target: {kind: ClusterRole}
    options: {allowKindChange: true}
    patch: '{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: kongrant}}'
