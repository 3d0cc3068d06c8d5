# TCPIngress and UDPIngress. Served: db, named, passed, dns, and web beside an Ingress for the same port.
# Closed: a plugin without a grant, one that does not run on streams, and an HTTPS backend. The port of db stays with shop.
apiVersion: v1
kind: Service
metadata: {name: db, namespace: shop}
spec: {ports: [{name: main, port: 5432}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db, namespace: shop, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: main, port: 5432}]
---
apiVersion: v1
kind: Service
metadata: {name: dns, namespace: shop}
spec: {ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: dns, namespace: shop, labels: {kubernetes.io/service-name: dns}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: tcp, port: 1053}, {name: udp, port: 2053, protocol: UDP}]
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
metadata: {name: secure, namespace: shop, annotations: {konghq.com/protocol: https, konghq.com/path: /v1}}
spec: {ports: [{name: main, port: 5432}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: secure, namespace: shop, labels: {kubernetes.io/service-name: secure}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: main, port: 5432}]
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: team}
spec: {ports: [{name: main, port: 5432}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db, namespace: team, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{name: main, port: 5432}]
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: office, namespace: platform}
plugin: ip-restriction
config: {allow: [192.0.2.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: tcpingress, namespace: platform}
spec:
  from: [{group: configuration.konghq.com, kind: TCPIngress, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: shop}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: db, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: "platform:office"}}
spec:
  rules:
    - {port: 9000, backend: {serviceName: db, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: named, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec:
  rules:
    - {port: 9443, host: db.example, backend: {serviceName: db, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: passed, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/protocols: tls_passthrough}}
spec:
  rules:
    - {port: 9443, host: raw.example, backend: {serviceName: db, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: UDPIngress
metadata: {name: dns, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec:
  rules:
    - {port: 9053, backend: {serviceName: dns, servicePort: 53}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: web.example
      http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: web, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec:
  rules:
    - {port: 9080, backend: {serviceName: web, servicePort: 80}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: denied, namespace: team, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: "platform:office"}}
spec:
  rules:
    - {port: 9001, backend: {serviceName: db, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: http-plugin, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: auth}}
spec:
  rules:
    - {port: 9002, backend: {serviceName: db, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: secure, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec:
  rules:
    - {port: 9003, backend: {serviceName: secure, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: same-port, namespace: team, annotations: {kubernetes.io/ingress.class: kong, konghq.com/protocols: tls}}
spec:
  rules:
    - {port: 9000, backend: {serviceName: db, servicePort: 5432}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: bad-host, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec:
  rules:
    - {port: 9004, host: "a b", backend: {serviceName: db, servicePort: 5432}}
