# What a release of Kong's charts has besides the ClusterRole, and the Gateway that Kong's guides add.
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: kong, name: kong}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: kong, name: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kong}
roleRef: {kind: ClusterRole, name: kong-chart}
subjects: [{kind: ServiceAccount, namespace: kong, name: kong}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: kong, name: kong}
rules:
  - {verbs: [get], apiGroups: [""], resources: [configmaps, namespaces, pods, secrets, services]}
  - {verbs: [create, delete, get, list, patch, update, watch], apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases]}
  - {verbs: [create, patch], apiGroups: [""], resources: [events]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: kong, name: kong}
roleRef: {kind: Role, name: kong}
subjects: [{kind: ServiceAccount, namespace: kong, name: kong}]
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: kong}, spec: {controller: ingress-controllers.konghq.com/kong}}
---
apiVersion: v1
kind: Service
metadata: {namespace: kong, name: proxy}
spec: {ports: [{name: kong-proxy, port: 80, targetPort: 8000}, {name: kong-proxy-tls, port: 443, targetPort: 8443}]}
---
{apiVersion: v1, kind: Service, metadata: {namespace: kong, name: admin}, spec: {clusterIP: None, ports: [{name: kong-admin-tls, port: 8444}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: "true"}}
spec: {controllerName: konghq.com/kic-gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: kong, name: kong}
spec:
  gatewayClassName: kong
  listeners:
    - {name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
    - {name: https, port: 443, protocol: HTTPS, allowedRoutes: {namespaces: {from: All}}, tls: {certificateRefs: [{name: tls}]}}
