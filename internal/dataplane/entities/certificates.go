package entities

import (
	"cmp"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

const secretField = "spec.secretRef" //nolint:gosec // The path of a field.

func inlinePairs(object *store.Entry) [2]tls.KeyPair {
	spec := &store.KongCertificates.Item(object).Value.Spec
	return [2]tls.KeyPair{tls.NewKeyPair(spec.Cert, spec.Key), tls.NewKeyPair(spec.CertAlt, spec.KeyAlt)}
}

func checkSource(sourceType string, hasSecret, hasInline bool) error {
	switch sourceType = cmp.Or(sourceType, v1alpha1.Inline); {
	case sourceType != v1alpha1.Inline && sourceType != v1alpha1.FromSecret:
		return errors.New("type must be inline or secretRef")
	case sourceType == v1alpha1.Inline && hasSecret:
		return errors.New("a Secret is read only with type secretRef")
	case sourceType == v1alpha1.FromSecret && hasInline:
		return errors.New("type secretRef cannot be used together with inline certificates or keys")
	}
	return nil
}

func (t *target) addCertificates() {
	for object := range each(t, store.KongCertificates) {
		excluded := cmp.Or(t.admit(object.Entry), t.in.Validate(object.Entry))
		pairs, problem := t.keyPairs(object)
		if problem == nil && pairs[0].Algorithm == pairs[1].Algorithm && pairs[0].Algorithm != x509.UnknownPublicKeyAlgorithm {
			problem = t.in.Report(object.Entry, findings.Errorf(findings.InvalidCertificate, "its two certificates must have keys of different algorithms").At("spec"))
		}
		refusal := untrusted.CheckVaults(t.in, object.Entry, pairs[0].Cert, pairs[0].Key, pairs[1].Cert, pairs[1].Key)
		problem = cmp.Or(t.in.Report(object.Entry, refusal.At("spec")), problem)
		if excluded == nil && problem == nil {
			t.certificates[object.Entry] = t.registry.Declare(object.Entry, kong.Certificate{
				Cert: &pairs[0].Cert, Key: &pairs[0].Key, CertAlt: lo.EmptyableToPtr(pairs[1].Cert), KeyAlt: lo.EmptyableToPtr(pairs[1].Key),
			})
		}
	}
}

// keyPairs returns a certificate's first pair and its second, which may be empty.
func (t *target) keyPairs(object store.Item[*v1alpha1.KongCertificate]) (pairs [2]tls.KeyPair, problem *findings.Finding) {
	spec := &object.Value.Spec
	if err := checkSource(spec.Type, cmp.Or(spec.SecretRef, spec.SecretRefAlt) != nil, spec.Cert+spec.Key+spec.CertAlt+spec.KeyAlt != ""); err != nil {
		return pairs, t.invalid(object.Entry, "spec.type", "%v", err)
	}
	if spec.Type != v1alpha1.FromSecret {
		pairs = *store.Derive(object.Entry, inlinePairs)
		if !pairs[0].Valid || !pairs[1].Valid && spec.CertAlt+spec.KeyAlt != "" {
			problem = findings.Errorf(findings.InvalidCertificate, "each certificate needs its own key, as PEM text or {vault://…} references").At("spec")
		}
		return pairs, t.in.Report(object.Entry, problem)
	}
	pairs[0], problem = t.pairInSecret(object.Entry, lo.FromPtr(spec.SecretRef), secretField)
	if spec.SecretRefAlt != nil {
		pair, altProblem := t.pairInSecret(object.Entry, *spec.SecretRefAlt, "spec.secretRefAlt")
		pairs[1], problem = pair, cmp.Or(problem, altProblem)
	}
	return pairs, problem
}

func (t *target) pairInSecret(object *store.Entry, ref common.Ref, field string) (pair tls.KeyPair, problem *findings.Finding) {
	secret, row := follow(t.Placement, store.Secrets, object, ref, field)
	if secret.Entry != nil && secret.Defect == nil {
		pair = *tls.KeyPairIn(secret.Entry)
	}
	if !pair.Valid {
		t.fail(row, findings.Errorf(findings.InvalidCertificate, "%s does not exist, or lacks a PEM certificate in %s with its key in %s",
			row.To, corev1.TLSCertKey, corev1.TLSPrivateKeyKey))
	}
	return pair, row.Problem
}

func (t *target) addCACertificates() {
	for object := range each(t, store.KongCACertificates) {
		excluded := cmp.Or(t.admit(object.Entry), t.in.Validate(object.Entry))
		text, problem := t.authorityText(object)
		if excluded == nil && problem == nil {
			if ca := tls.NewAuthority(object.Entry, text, ""); t.in.Report(object.Entry, ca.Check(t.in.Options.Now)) == nil {
				t.authorities[object.Entry] = t.registry.Trust(&ca)
			}
		}
	}
}

func (t *target) authorityText(object store.Item[*v1alpha1.KongCACertificate]) (text string, problem *findings.Finding) {
	spec := &object.Value.Spec
	if err := checkSource(spec.Type, spec.SecretRef != nil, spec.Cert != ""); err != nil {
		return "", t.invalid(object.Entry, "spec.type", "%v", err)
	}
	if spec.Type != v1alpha1.FromSecret {
		return strings.TrimSpace(spec.Cert), nil
	}
	const key = "ca.crt"
	secret, row := follow(t.Placement, store.Secrets, object.Entry, lo.FromPtr(spec.SecretRef), secretField)
	if secret.Entry != nil && secret.Defect == nil {
		text = tls.TextIn(secret.Entry, key)
	}
	if text == "" {
		t.fail(row, findings.Errorf(findings.InvalidCertificate, "%s does not exist, or has no key %s", row.To, key))
	}
	return text, row.Problem
}

func (t *target) addSNIs() {
	for object := range each(t, store.KongSNIs) {
		spec := &object.Value.Spec
		certificate, problem := entityOf(t, store.KongCertificates, t.certificates, object.Entry, spec.CertificateRef, "spec.certificateRef")
		if !kongspec.IsSNI(spec.Name) {
			problem = t.invalid(object.Entry, nameField, "%q is not a TLS server name", spec.Name)
		}
		if cmp.Or(t.admit(object.Entry), t.in.Validate(object.Entry), problem) == nil {
			t.declared.Traffic.SNIs = append(t.declared.Traffic.SNIs, &kongstate.SNI{
				Name: strings.ToLower(spec.Name), Certificate: certificate, Source: object.Entry, Field: nameField, Tags: kongstate.Tags(object.Entry),
			})
		}
	}
}
