apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kongrant-managed-gateways
  namespace: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kongrant-managed-gateways}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kongrant-managed-gateways
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kongrant-managed-gateways}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
