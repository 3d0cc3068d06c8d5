package gatewayapi

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// TLSPolicy is a BackendTLSPolicy.
type TLSPolicy struct {
	store.Item[*gatewayv1.BackendTLSPolicy]
	// Hostname is the server name to send and to verify.
	Hostname string
	// Authorities is empty if the system's are to be trusted.
	Authorities []*tls.Authority

	refusal, unresolved, conflict *findings.Finding
	// ancestors holds the Gateways whose routes use one of its targets.
	ancestors []*gateway
}

// Usable reports whether Kong can do all that the policy asks.
func (p *TLSPolicy) Usable() bool { return p.refusal == nil && p.unresolved == nil }

type policyTarget struct{ namespace, service, port string }

type policySet struct {
	all []*TLSPolicy
	// byTarget lists the policies for a target, oldest first. The first is the one in effect.
	byTarget map[policyTarget][]*TLSPolicy
}

func (s *Set) readPolicies() {
	s.policies.byTarget = map[policyTarget][]*TLSPolicy{}
	for object := range store.BackendTLSPolicies.All(s.in.Snapshot) {
		policy := &TLSPolicy{Item: object, Hostname: strings.ToLower(string(object.Value.Spec.Validation.Hostname))}
		s.policies.all = append(s.policies.all, policy)
		for i, ref := range object.Value.Spec.TargetRefs {
			if !IsCore(ref.Group) || !strings.EqualFold(string(ref.Kind), "Service") {
				continue
			}
			target := policyTarget{object.Namespace, string(ref.Name), string(lo.FromPtr(ref.SectionName))}
			if rivals := s.policies.byTarget[target]; rivals != nil && rivals[0] != policy {
				policy.conflict = findings.Errorf(findings.Conflicted, "the older %s has the same target", rivals[0].Ref).At(fmt.Sprintf("spec.targetRefs[%d]", i))
			}
			s.policies.byTarget[target] = append(s.policies.byTarget[target], policy)
			s.warnOfMissingPort(policy, target, i)
		}
	}
}

// warnOfMissingPort catches the typo that would leave a port in clear text.
func (s *Set) warnOfMissingPort(policy *TLSPolicy, target policyTarget, index int) {
	if target.port == "" {
		return
	}
	service := store.Services.GetLocal(s.in.Snapshot, policy.Entry, target.service)
	if service.Entry != nil && !slices.ContainsFunc(service.Value.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == target.port }) {
		s.in.Report(policy.Entry, findings.Errorf(findings.TargetNotFound, "%s has no port named %q", service.Ref, target.port).
			At(fmt.Sprintf("spec.targetRefs[%d].sectionName", index)))
	}
}

// PolicyFor returns the policy for a port of a Service that a route uses, or nil.
func (s *Set) PolicyFor(a *Attachment, service *store.Entry, portName string) *TLSPolicy {
	if len(s.policies.byTarget) == 0 {
		return nil
	}
	policies := slices.Concat(s.policies.byTarget[policyTarget{service.Namespace, service.Name, portName}],
		s.policies.byTarget[policyTarget{service.Namespace, service.Name, ""}])
	for _, policy := range policies {
		if policy.ancestors == nil {
			policy.ancestors = []*gateway{}
			s.checkPolicy(policy)
		}
		for _, l := range a.Listeners {
			if !slices.Contains(policy.ancestors, l.gateway) {
				policy.ancestors = append(policy.ancestors, l.gateway)
			}
		}
	}
	return lo.FirstOrEmpty(policies)
}

func (s *Set) checkPolicy(p *TLSPolicy) {
	s.in.Report(p.Entry, p.conflict)
	p.refusal = withReason("Invalid", cmp.Or(s.in.Unusable(p.Entry), s.in.Report(p.Entry, p.check())))
	for i, ref := range p.Value.Spec.Validation.CACertificateRefs {
		authorities, problem := s.authoritiesIn(p.Entry, ref)
		if problem != nil {
			p.unresolved = cmp.Or(p.unresolved, s.in.Report(p.Entry, problem.At(fmt.Sprintf("spec.validation.caCertificateRefs[%d]", i))))
		}
		p.Authorities = append(p.Authorities, authorities...)
	}
	if p.Authorities == nil {
		p.refusal = cmp.Or(p.refusal, withReason(findings.Reason(gatewayv1.BackendTLSPolicyReasonNoValidCACertificate), p.unresolved))
	}
}

func (p *TLSPolicy) check() *findings.Finding {
	validation := &p.Value.Spec.Validation
	wellKnown := lo.FromPtr(validation.WellKnownCACertificates)
	isHostname := func(name gatewayv1.SubjectAltName) bool {
		return name.Type == gatewayv1.HostnameSubjectAltNameType && strings.EqualFold(string(name.Hostname), p.Hostname)
	}
	var message string
	switch {
	case !kongspec.IsHostname(p.Hostname):
		message = fmt.Sprintf("%q is not a hostname", p.Hostname)
	case (wellKnown == "") == (len(validation.CACertificateRefs) == 0):
		message = "it needs either caCertificateRefs or wellKnownCACertificates"
	case wellKnown != "" && wellKnown != gatewayv1.WellKnownCACertificatesSystem:
		message = fmt.Sprintf("wellKnownCACertificates %q is not System", wellKnown)
	case len(validation.SubjectAltNames) > 0 && !slices.ContainsFunc(validation.SubjectAltNames, isHostname):
		message = "Kong verifies the name that it sends, so subjectAltNames must include the hostname"
	default:
		return nil
	}
	return findings.Errorf(findings.InvalidBackendTLS, "%s", message).At("spec.validation")
}

func (s *Set) authoritiesIn(policy *store.Entry, ref gatewayv1.LocalObjectReference) ([]*tls.Authority, *findings.Finding) {
	var holder *store.Entry
	switch {
	case IsCore(ref.Group) && ref.Kind == "ConfigMap":
		holder = store.ConfigMaps.GetLocal(s.in.Snapshot, policy, string(ref.Name)).Entry
	case IsCore(ref.Group) && ref.Kind == "Secret":
		holder = store.Secrets.GetLocal(s.in.Snapshot, policy, string(ref.Name)).Entry
	default:
		return nil, findings.Errorf(findings.InvalidKind, "only a ConfigMap or a Secret can hold CA certificates")
	}
	if holder != nil && s.in.Unusable(holder) == nil {
		bundle := *store.Derive(holder, readBundle)
		if len(bundle) > 0 && lo.EveryBy(bundle, func(ca *tls.Authority) bool { return ca.Check(s.in.Options.Now) == nil }) {
			return bundle, nil
		}
	}
	return nil, s.in.Missing(store.Ref{Kind: string(ref.Kind), Namespace: policy.Namespace, Name: string(ref.Name)},
		findings.Errorf(findings.InvalidCACertificateRef, "%s %s does not exist, or its key ca.crt does not hold valid CA certificates only", ref.Kind, ref.Name))
}

type bundle []*tls.Authority

func readBundle(holder *store.Entry) (certificates bundle) {
	for block, rest := pem.Decode([]byte(tls.TextIn(holder, "ca.crt"))); block != nil; block, rest = pem.Decode(rest) {
		certificates = append(certificates, new(tls.NewAuthority(holder, strings.TrimSpace(string(pem.EncodeToMemory(block))), "")))
	}
	return certificates
}

func (s *Set) policyStatuses() (statuses []Status[[]gatewayv1.PolicyAncestorStatus]) {
	const mostAncestors = 16
	for _, p := range s.policies.all {
		ancestors := lo.Map(lo.Slice(p.ancestors, 0, mostAncestors), func(g *gateway, _ int) gatewayv1.PolicyAncestorStatus {
			return gatewayv1.PolicyAncestorStatus{
				AncestorRef:    RefTo(g.Ref),
				ControllerName: s.controller,
				Conditions:     []metav1.Condition{verdict(p.Entry, accepted, cmp.Or(p.conflict, p.refusal)), verdict(p.Entry, resolvedRefs, p.unresolved)},
			}
		})
		statuses = append(statuses, Status[[]gatewayv1.PolicyAncestorStatus]{p.Entry, ancestors})
	}
	return statuses
}
