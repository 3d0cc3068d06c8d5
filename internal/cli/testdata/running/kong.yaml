# What another controller and an operator have made of objects.yaml.
_format_version: "3.0"
services:
  - name: orders.web.80
    host: web.orders.80.svc
    tags: [k8s-name:web, k8s-namespace:orders, k8s-kind:Service]
    routes:
      - {name: stale, paths: [/status/, ~/status$], tags: [k8s-name:stale-plugin, k8s-namespace:orders, k8s-kind:Ingress, k8s-group:networking.k8s.io],
         <<: &plain {hosts: [orders.test], strip_path: false, preserve_host: true}}
      - {name: regexish, paths: ["~/img/[0-9]+$"], tags: [k8s-name:regexish, k8s-namespace:orders, k8s-kind:Ingress, k8s-group:networking.k8s.io], <<: *plain}
      - {name: api, paths: ["~/api(/|$)"], <<: *plain}
      - {name: same-exact, paths: [~/same$], <<: *plain}
      - {name: same-below, paths: [/same/], <<: *plain}
      - {name: limited, paths: [/limited], <<: *plain}
      - {name: stripped, paths: [/stripped], hosts: [orders.test], preserve_host: true}
  - name: legacy
    host: legacy.internal
    routes: [{name: moved, paths: [/moved], <<: *plain}]
upstreams: [{name: web.orders.80.svc, targets: [{target: "10.0.0.1:8080"}]}]
consumers: [{username: acme, keyauth_credentials: [{key: not-to-be-shown}]}]
plugins:
  - {name: key-auth, route: api, config: {anonymous: null}}
  - {name: ip-restriction, route: limited, config: {allow: [10.0.0.0/8], message: not-to-be-shown}}
