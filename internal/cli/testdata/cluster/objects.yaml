apiVersion: v1
kind: Secret
metadata: {name: limit, namespace: platform}
stringData: {config: "minute: 7"}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: limit, namespace: platform}
plugin: rate-limiting
configFrom: {secretKeyRef: {name: limit, key: config}}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: shop, namespace: platform}
spec:
  from: [{group: "", kind: Service, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin, name: limit}]
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop, annotations: {konghq.com/plugins: "platform:limit"}}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: typo, namespace: shop, annotations: {konghq.com/plugins: absent}}
spec:
  ingressClassName: kong
  defaultBackend: {service: {name: api, port: {number: 80}}}
---
apiVersion: v1
kind: Secret
metadata: {name: alice, namespace: shop, labels: {konghq.com/credential: key-auth}}
stringData: {key: alice-key}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: alice, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
username: alice
credentials: [alice]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: kong}
spec: {controllerName: konghq.com/kic-gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: platform}
spec:
  gatewayClassName: kong
  listeners:
    - {name: plain, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
    - {name: secure, port: 443, protocol: HTTPS, hostname: other.test, tls: {certificateRefs: [{name: absent}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: platform}]
  hostnames: [shop.test]
  rules: [{backendRefs: [{name: api, port: 80}]}]
