# In its own namespace, the controller finds Kong's pods and the proxy's address, and records elections.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kongrant-discovery
  namespace: kongrant
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kongrant-discovery
  namespace: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kongrant-discovery}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
