apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kongrant-operator-kinds
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kongrant-operator-kinds}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
