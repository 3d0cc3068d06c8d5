apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kongrant-plugins
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [configuration.konghq.com]
        apiVersions: ["*"]
        resources: [kongplugins, kongclusterplugins]
        operations: [CREATE, UPDATE]
  variables:
    - name: combine
      expression: object.metadata.?annotations[?'kongrant.io/combine'].orValue('')
  validations:
    - expression: >-
        variables.combine.trim().lowerAscii() in ['', 'auto', 'never', 'always'] ||
        oldObject != null && variables.combine == oldObject.metadata.?annotations[?'kongrant.io/combine'].orValue('')
      message: kongrant.io/combine must be auto, never or always
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kongrant-plugins
spec:
  policyName: kongrant-plugins
  validationActions: [Deny]
