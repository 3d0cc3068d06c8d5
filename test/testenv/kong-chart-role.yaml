# What Kong's Helm charts (kong 3.4.1, ingress 0.24.0) let the controller do, in a cluster that has
# Gateway API. Secrets cannot be read by name, and most Gateway API statuses cannot be patched.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kong-chart
rules:
  - {verbs: [list, watch], apiGroups: [""], resources: [nodes, secrets]}
  - {verbs: [list, watch], apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
  - {verbs: [create, patch], apiGroups: [""], resources: [events]}

  - {verbs: &read [get, list, watch], apiGroups: [""], resources: [configmaps, namespaces, pods, services]}
  - {verbs: *read, apiGroups: [discovery.k8s.io], resources: [endpointslices]}
  - {verbs: *read, apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses]}
  - verbs: *read
    apiGroups: [gateway.networking.k8s.io]
    resources: [backendtlspolicies, gatewayclasses, gateways, grpcroutes, httproutes, referencegrants, tcproutes, tlsroutes, udproutes]
  - verbs: *read
    apiGroups: [configuration.konghq.com]
    resources: [ingressclassparameterses, kongclusterplugins, kongconsumergroups, kongconsumers, kongcustomentities, kongingresses,
      konglicenses, kongplugins, kongupstreampolicies, kongvaults, tcpingresses, udpingresses]

  - {verbs: &write [get, patch, update], apiGroups: [""], resources: [services/status]}
  - {verbs: *write, apiGroups: [networking.k8s.io], resources: [ingresses/status]}
  - {verbs: *write, apiGroups: [gateway.networking.k8s.io], resources: [grpcroutes/status]}
  - {verbs: [patch, update], apiGroups: [gateway.networking.k8s.io], resources: [backendtlspolicies/status]}
  - verbs: [get, update]
    apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses/status, gateways/status, httproutes/status, tcproutes/status, tlsroutes/status, udproutes/status]
  - verbs: *write
    apiGroups: [configuration.konghq.com]
    resources: [kongclusterplugins/status, kongconsumergroups/status, kongconsumers/status, kongcustomentities/status, kongingresses/status,
      konglicenses/status, kongplugins/status, kongupstreampolicies/status, kongvaults/status, tcpingresses/status, udpingresses/status]
