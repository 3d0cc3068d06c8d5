# The controller, its webhook and policies, and a DB-less Kong. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - role
  - rbac.yaml
  - controller.yaml
  - webhook.yaml
  - certificates.yaml
  - kong.yaml
  - ../policy
