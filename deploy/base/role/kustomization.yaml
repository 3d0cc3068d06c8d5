# "make generate" writes role.yaml from the controller's +kubebuilder:rbac markers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml
patches:
  - target: {kind: Role}
    options: {allowNameChange: true}
    patch: '{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: kongrant-leader-election}}'
