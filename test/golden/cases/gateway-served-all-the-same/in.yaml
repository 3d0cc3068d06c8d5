# No route is blocked, and both listeners are accepted. The one error is that of the missing certificate.
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong}, spec: {controllerName: konghq.com/kic-gateway-controller}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: kong, namespace: shop}
spec:
  gatewayClassName: kong
  listeners:
    - {name: https, port: 443, protocol: HTTPS, hostname: shop.test}
    - {name: pass, port: 443, protocol: TLS, hostname: db.test, tls: {mode: Passthrough}}
---
{apiVersion: v1, kind: Service, metadata: {name: app, namespace: shop}, spec: {ports: [{port: 80, appProtocol: kubernetes.io/h2c}]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: hello, namespace: shop}, plugin: request-termination, config: {status_code: 200}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: shop}
spec:
  parentRefs: [{name: kong}]
  rules:
    - matches: [{path: {value: /health}}]
      filters: [{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: hello}}]
    - matches: [{path: {value: /find}}]
      filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: "/search?lang=en#top"}}}]
      backendRefs: [{name: app, port: 80}]
    - matches: [{path: {value: /old}}]
      filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplaceFullPath, replaceFullPath: "/?from=old#/home"}}}]
    - matches: [{path: {type: RegularExpression, value: "/a$|/b$"}}]
      backendRefs: [{name: app, port: 80}]
