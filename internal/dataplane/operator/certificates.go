package operator

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

const secretField = "spec.secretRef" //nolint:gosec // The path of a field.

// keyPair is a certificate with its key. Each is PEM text or a reference to a vault.
type keyPair struct {
	cert, key string
	// algorithm is unknown for a certificate in a vault.
	algorithm x509.PublicKeyAlgorithm
	valid     bool
}

var vaultReference = regexp.MustCompile(`^\{vault://[a-z][a-z0-9-]*(/[\w.~%-]+)+(\?[\w.~%=&-]+)?\}$`)

func newKeyPair(cert, key string) keyPair {
	pair := keyPair{cert: strings.TrimSpace(cert), key: strings.TrimSpace(key)}
	if block, _ := pem.Decode([]byte(pair.cert)); block != nil {
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			pair.algorithm = parsed.PublicKeyAlgorithm
		}
	}
	if vaultReference.MatchString(pair.key) {
		pair.valid = pair.algorithm != x509.UnknownPublicKeyAlgorithm || vaultReference.MatchString(pair.cert)
	} else {
		_, err := tls.X509KeyPair([]byte(pair.cert), []byte(pair.key))
		pair.valid = err == nil || vaultReference.MatchString(pair.cert) && isPrivateKey(pair.key)
	}
	return pair
}

func isPrivateKey(text string) bool {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return false
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(block.Bytes)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(block.Bytes)
	_, sec1 := x509.ParseECPrivateKey(block.Bytes)
	return pkcs8 == nil || pkcs1 == nil || sec1 == nil
}

func inlinePairs(object *store.Entry) [2]keyPair {
	spec := &store.KongCertificates.Item(object).Value.Spec
	return [2]keyPair{newKeyPair(spec.Cert, spec.Key), newKeyPair(spec.CertAlt, spec.KeyAlt)}
}

func secretText(secret *store.Entry, key string) string {
	return strings.TrimSpace(strings.ToValidUTF8(string(store.Secrets.Item(secret).Value.Data[key]), ""))
}

func secretPair(secret *store.Entry) keyPair {
	return newKeyPair(secretText(secret, corev1.TLSCertKey), secretText(secret, corev1.TLSPrivateKeyKey))
}

func checkSource(sourceType string, hasSecret, hasInline bool) error {
	switch cmp.Or(sourceType, v1alpha1.Inline) {
	case v1alpha1.Inline:
		return lo.Ternary(hasSecret, errors.New("a Secret is read only with type secretRef"), nil)
	case v1alpha1.FromSecret:
		return lo.Ternary(hasInline, errors.New("type secretRef excludes inline certificates and keys"), nil)
	}
	return errors.New("type must be inline or secretRef")
}

func (g *gateway) addCertificates() {
	for object := range each(g, store.KongCertificates) {
		excluded := cmp.Or(g.admit(object.Entry), g.Adopt(object.Entry))
		pairs, problem := g.keyPairs(object)
		if problem == nil && pairs[0].algorithm == pairs[1].algorithm && pairs[0].algorithm != x509.UnknownPublicKeyAlgorithm {
			problem = g.Report(object.Entry, findings.Errorf(findings.InvalidCertificate, "its two certificates must have keys of different algorithms").At("spec"))
		}
		if excluded == nil && problem == nil {
			g.certificates[object.Entry] = g.DeclareCertificate(object.Entry, kong.Certificate{
				Cert: &pairs[0].cert, Key: &pairs[0].key, CertAlt: lo.EmptyableToPtr(pairs[1].cert), KeyAlt: lo.EmptyableToPtr(pairs[1].key),
			})
		}
	}
}

// keyPairs returns a certificate's first pair and its second, which may be empty.
func (g *gateway) keyPairs(object store.Item[*v1alpha1.KongCertificate]) (pairs [2]keyPair, problem *findings.Finding) {
	spec := &object.Value.Spec
	if err := checkSource(spec.Type, cmp.Or(spec.SecretRef, spec.SecretRefAlt) != nil, spec.Cert+spec.Key+spec.CertAlt+spec.KeyAlt != ""); err != nil {
		return pairs, g.invalid(object.Entry, "spec.type", "%v", err)
	}
	if spec.Type != v1alpha1.FromSecret {
		pairs = *store.Derive(object.Entry, inlinePairs)
		if !pairs[0].valid || !pairs[1].valid && spec.CertAlt+spec.KeyAlt != "" {
			problem = findings.Errorf(findings.InvalidCertificate, "each certificate needs its own key, as PEM text or {vault://…} references").At("spec")
		}
		return pairs, g.Report(object.Entry, problem)
	}
	pairs[0], problem = g.pairInSecret(object.Entry, lo.FromPtr(spec.SecretRef), secretField)
	if spec.SecretRefAlt != nil {
		pair, altProblem := g.pairInSecret(object.Entry, *spec.SecretRefAlt, "spec.secretRefAlt")
		pairs[1], problem = pair, cmp.Or(problem, altProblem)
	}
	return pairs, problem
}

func (g *gateway) pairInSecret(object *store.Entry, ref common.Ref, field string) (pair keyPair, problem *findings.Finding) {
	secret, row := follow(g.Translation, store.Secrets, object, ref, field)
	if secret.Entry != nil && secret.Defect == nil {
		pair = *store.Derive(secret.Entry, secretPair)
	}
	if !pair.valid {
		g.fail(row, findings.Errorf(findings.InvalidCertificate, "%s does not exist, or lacks a PEM certificate in %s with its key in %s",
			row.To, corev1.TLSCertKey, corev1.TLSPrivateKeyKey))
	}
	return pair, row.Problem
}

func (g *gateway) addCACertificates() {
	for object := range each(g, store.KongCACertificates) {
		excluded := cmp.Or(g.admit(object.Entry), g.Adopt(object.Entry))
		text, problem := g.authorityText(object)
		if excluded == nil && problem == nil {
			g.authorities[object.Entry], problem = g.DeclareCACertificate(new(kongstate.NewCACertificate(object.Entry, text, "")))
			g.Report(object.Entry, problem)
		}
	}
}

func (g *gateway) authorityText(object store.Item[*v1alpha1.KongCACertificate]) (text string, problem *findings.Finding) {
	spec := &object.Value.Spec
	if err := checkSource(spec.Type, spec.SecretRef != nil, spec.Cert != ""); err != nil {
		return "", g.invalid(object.Entry, "spec.type", "%v", err)
	}
	if spec.Type != v1alpha1.FromSecret {
		return strings.TrimSpace(spec.Cert), nil
	}
	const key = "ca.crt"
	secret, row := follow(g.Translation, store.Secrets, object.Entry, lo.FromPtr(spec.SecretRef), secretField)
	if secret.Entry != nil && secret.Defect == nil {
		text = secretText(secret.Entry, key)
	}
	if text == "" {
		g.fail(row, findings.Errorf(findings.InvalidCertificate, "%s does not exist, or has no key %s", row.To, key))
	}
	return text, row.Problem
}

func (g *gateway) addSNIs() {
	for object := range each(g, store.KongSNIs) {
		spec := &object.Value.Spec
		certificate, problem := entityOf(g, store.KongCertificates, g.certificates, object.Entry, spec.CertificateRef, "spec.certificateRef")
		if !kongspec.IsSNI(spec.Name) {
			problem = g.invalid(object.Entry, nameField, "%q is not a TLS server name", spec.Name)
		}
		if cmp.Or(g.admit(object.Entry), g.Adopt(object.Entry), problem) == nil {
			g.AddSNI(&kongstate.SNI{
				Name: strings.ToLower(spec.Name), Certificate: certificate, Source: object.Entry, Field: nameField, Tags: kongstate.Tags(object.Entry),
			})
		}
	}
}
