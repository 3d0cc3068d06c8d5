# The checks that the API server makes by itself, so that they hold while the webhook is down.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - references.yaml
  - plugins.yaml
  - grants.yaml
  - advice.yaml
