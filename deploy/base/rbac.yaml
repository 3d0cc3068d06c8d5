apiVersion: v1
kind: ServiceAccount
metadata:
  name: kongrant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kongrant}
subjects:
  - {kind: ServiceAccount, name: kongrant}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kongrant-leader-election
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kongrant-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kongrant-leader-election}
subjects:
  - {kind: ServiceAccount, name: kongrant}
