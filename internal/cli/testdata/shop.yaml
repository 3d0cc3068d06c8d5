apiVersion: v1
kind: Service
metadata:
  name: api
  annotations:
    konghq.com/plugins: platform:auth
spec:
  type: ExternalName
  externalName: api.shop.test
  ports:
  - port: 80
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
spec:
  ingressClassName: kong
  rules:
  - host: shop.test
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: api
            port:
              number: 80
