# Writes plugins and decides who may use them. Bind it with a RoleBinding in the plugins' namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kongrant-plugin-owner
rules:
  - apiGroups: [configuration.konghq.com]
    resources: [kongplugins, kongreferencegrants]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [referencegrants]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
