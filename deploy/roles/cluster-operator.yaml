# Runs the gateways. Bind it with a ClusterRoleBinding: a KongClusterPlugin can read any Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kongrant-cluster-operator
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [configuration.konghq.com]
    resources: [kongcacertificates, kongclusterplugins, konglicenses, kongvaults, tcpingresses, udpingresses]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses]
    verbs: [get, list, watch]
  - apiGroups: [configuration.konghq.com]
    resources: [kongreferencegrants]
    verbs: [get, list, watch]
