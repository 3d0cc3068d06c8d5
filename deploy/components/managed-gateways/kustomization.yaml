# The controller also deploys a Kong for each managed Gateway, in its own namespace. See
# docs/managed-gateways.md. "make generate" writes role.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - role.yaml
  - binding.yaml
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
                  - name: CONTROLLER_MANAGED_GATEWAYS_NAMESPACE
                    valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
