apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kongrant-references
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ["", networking.k8s.io, gateway.networking.k8s.io, configuration.konghq.com, incubator.ingress-controller.konghq.com]
        apiVersions: ["*"]
        resources: [services, ingresses, httproutes, grpcroutes, kongconsumers, kongconsumergroups, tcpingresses, udpingresses, kongservicefacades]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: lists-plugins
      expression: has(object.metadata.annotations) && 'konghq.com/plugins' in object.metadata.annotations
  variables:
    - name: stored
      expression: >-
        (oldObject == null ? '' : oldObject.metadata.?annotations[?'konghq.com/plugins'].orValue('')).split(',').map(entry, entry.trim())
    - name: malformed
      expression: >-
        object.metadata.annotations['konghq.com/plugins'].split(',').map(entry, entry.trim()).filter(entry,
          !entry.matches(r'^(([a-z0-9-]+[\s\pZ]*:[\s\pZ]*)?[a-z0-9.-]+)?$') && !(entry in variables.stored))
  validations:
    - expression: size(variables.malformed) == 0
      message: an entry of konghq.com/plugins is neither name nor namespace:name
      messageExpression: strings.quote(variables.malformed[0]) + ' in konghq.com/plugins is neither name nor namespace:name'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kongrant-references
spec:
  policyName: kongrant-references
  validationActions: [Deny]
