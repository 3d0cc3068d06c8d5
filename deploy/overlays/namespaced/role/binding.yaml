apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kongrant}
subjects:
  - {kind: ServiceAccount, name: kongrant, namespace: kongrant}
