apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kongrant-advice
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [configuration.konghq.com]
        apiVersions: ["*"]
        resources: [kongplugins]
        operations: [CREATE, UPDATE]
  validations:
    - expression: object.metadata.?labels[?'global'].orValue('').lowerAscii() != 'true'
      message: a KongPlugin labelled global does not run on every request; only a KongClusterPlugin can
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kongrant-advice
spec:
  policyName: kongrant-advice
  validationActions: [Warn]
