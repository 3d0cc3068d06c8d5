---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kongrant-operator-kinds
rules:
- apiGroups:
  - configuration.konghq.com
  resources:
  - kongcacertificates
  - kongcertificates
  - kongcredentialacls
  - kongcredentialapikeys
  - kongcredentialbasicauths
  - kongcredentialhmacs
  - kongcredentialjwts
  - kongpluginbindings
  - kongroutes
  - kongservices
  - kongsnis
  - kongtargets
  - kongupstreams
  verbs:
  - list
  - watch
- apiGroups:
  - configuration.konghq.com
  resources:
  - kongcacertificates/status
  - kongcertificates/status
  - kongcredentialacls/status
  - kongcredentialapikeys/status
  - kongcredentialbasicauths/status
  - kongcredentialhmacs/status
  - kongcredentialjwts/status
  - kongpluginbindings/status
  - kongroutes/status
  - kongservices/status
  - kongsnis/status
  - kongtargets/status
  - kongupstreams/status
  verbs:
  - update
- apiGroups:
  - konnect.konghq.com
  resources:
  - konnectapiauthconfigurations
  - konnectconfigstores
  - konnectgatewaycontrolplanes
  verbs:
  - list
  - watch
- apiGroups:
  - konnect.konghq.com
  resources:
  - konnectapiauthconfigurations/status
  - konnectconfigstores/status
  - konnectgatewaycontrolplanes/status
  verbs:
  - update
