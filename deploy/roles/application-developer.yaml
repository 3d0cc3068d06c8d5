# Exposes applications. Bind it with a RoleBinding in the team's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kongrant-application-developer
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [backendtlspolicies, grpcroutes, httproutes, tcproutes, tlsroutes, udproutes]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [configuration.konghq.com]
    resources: [kongconsumergroups, kongconsumers, kongupstreampolicies]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [configuration.konghq.com]
    resources: [kongcertificates, kongpluginbindings, kongroutes, kongservices, kongsnis, kongtargets, kongupstreams]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [configuration.konghq.com]
    resources: [kongcredentialacls, kongcredentialapikeys, kongcredentialbasicauths, kongcredentialhmacs, kongcredentialjwts]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, referencegrants]
    verbs: [get, list, watch]
  - apiGroups: [configuration.konghq.com]
    resources: [kongplugins, kongreferencegrants]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
