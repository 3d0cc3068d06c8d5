apiVersion: v1
kind: ServiceAccount
metadata:
  name: kongrant
  namespace: kongrant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kongrant}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kongrant-leader-election
  namespace: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kongrant-leader-election}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
