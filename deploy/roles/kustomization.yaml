# Roles for people, bound to nobody. See docs/permissions.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - infrastructure-provider.yaml
  - cluster-operator.yaml
  - application-developer.yaml
  - plugin-owner.yaml
