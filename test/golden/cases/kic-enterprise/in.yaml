# The newest enabled license counts. A custom entity follows its plugin, but not to another namespace's service.
# A ws route is served only if its plugins run there.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongLicense
metadata: {name: old, creationTimestamp: "2024-01-01T00:00:00Z"}
rawLicenseString: '{"license": {"signature": "old"}}'
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongLicense
metadata: {name: new, creationTimestamp: "2025-01-01T00:00:00Z"}
rawLicenseString: '{"license": {"signature": "new"}}'
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongLicense
metadata: {name: unused, creationTimestamp: "2026-01-01T00:00:00Z"}
rawLicenseString: '{"license": {"signature": "unused"}}'
enabled: false
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: shop, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: http, port: 8080}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: team}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: team, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: http, port: 8080}]
---
apiVersion: v1
kind: Service
metadata: {name: chat, namespace: shop, annotations: {konghq.com/protocol: ws}}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: chat, namespace: shop, labels: {kubernetes.io/service-name: chat}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: http, port: 8080}]
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: graphql, namespace: platform}
plugin: cors # In place of degraphql, which the stand-in for Kong lacks.
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: ingress, namespace: platform}
spec:
  from: [{group: networking.k8s.io, kind: Ingress, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: kongcustomentity, namespace: platform}
spec:
  from: [{group: configuration.konghq.com, kind: KongCustomEntity, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: team, namespace: platform}
spec:
  from: [{group: networking.k8s.io, kind: Ingress, namespace: team}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop, annotations: {konghq.com/plugins: "platform:graphql"}}
spec:
  ingressClassName: kong
  rules:
    - host: shop.example
      http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: team, namespace: team, annotations: {konghq.com/plugins: "platform:graphql"}}
spec:
  ingressClassName: kong
  rules:
    - host: team.example
      http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCustomEntity
metadata: {name: contacts, namespace: shop}
spec:
  controllerName: kong
  type: degraphql_routes
  fields: {uri: /contacts, query: "query { contacts }"}
  parentRef: {group: configuration.konghq.com, kind: KongPlugin, name: graphql, namespace: platform}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCustomEntity
metadata: {name: denied, namespace: team}
spec:
  controllerName: kong
  type: degraphql_routes
  fields: {uri: /contacts, query: "query { contacts }"}
  parentRef: {group: configuration.konghq.com, kind: KongPlugin, name: graphql, namespace: platform}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCustomEntity
metadata: {name: chosen, namespace: shop}
spec:
  controllerName: kong
  type: degraphql_routes
  fields: {uri: /x, query: q, service: team.web.80}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCustomEntity
metadata: {name: key, namespace: shop}
spec:
  controllerName: kong
  type: keyauth_credentials
  fields: {key: k, consumer: admin}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCustomEntity
metadata: {name: keys, namespace: shop}
spec:
  controllerName: kong
  type: key_sets
  fields: {name: ours}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: office, namespace: shop}
plugin: ip-restriction
protocols: [ws, wss, http, https]
config: {allow: [192.0.2.0/24]}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: limit, namespace: shop}
plugin: rate-limiting
config: {minute: 5}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: chat, namespace: shop, annotations: {konghq.com/protocols: "ws,wss", konghq.com/plugins: office}}
spec:
  ingressClassName: kong
  rules:
    - host: chat.example
      http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: chat, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: unlimited, namespace: shop, annotations: {konghq.com/protocols: "ws,wss", konghq.com/plugins: limit}}
spec:
  ingressClassName: kong
  rules:
    - host: unlimited.example
      http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: chat, port: {number: 80}}}}
