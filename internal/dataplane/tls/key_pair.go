package tls

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/store"
)

// KeyPair is a certificate with its key. Each is PEM text or, for Kong Operator's kinds, a reference to a vault.
type KeyPair struct {
	Cert, Key string
	// Algorithm is unknown for a certificate in a vault.
	Algorithm x509.PublicKeyAlgorithm
	Valid     bool

	usesVault bool
	digest    digest
}

var vaultReference = regexp.MustCompile(`^\{vault://[a-z][a-z0-9-]*(/[\w.~%-]+)+(\?[\w.~%=&-]+)?\}$`)

// NewKeyPair checks that a key belongs to a certificate, as far as vault references let it.
func NewKeyPair(cert, key string) KeyPair {
	pair := KeyPair{Cert: strings.TrimSpace(cert), Key: strings.TrimSpace(key)}
	if block, _ := pem.Decode([]byte(pair.Cert)); block != nil {
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			pair.Algorithm = parsed.PublicKeyAlgorithm
		}
	}
	if vaultReference.MatchString(pair.Key) {
		pair.Valid = pair.Algorithm != x509.UnknownPublicKeyAlgorithm || vaultReference.MatchString(pair.Cert)
	} else {
		_, err := tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key))
		pair.Valid = err == nil || vaultReference.MatchString(pair.Cert) && isPrivateKey(pair.Key)
	}
	pair.usesVault = vaultReference.MatchString(pair.Cert) || vaultReference.MatchString(pair.Key)
	pair.digest = sha256.Sum256([]byte(pair.Cert + pair.Key))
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

type digest [sha256.Size]byte

// KeyPairIn returns the pair in a TLS Secret. The result is shared.
func KeyPairIn(secret *store.Entry) *KeyPair {
	return store.Derive(secret, func(secret *store.Entry) KeyPair {
		return NewKeyPair(TextIn(secret, corev1.TLSCertKey), TextIn(secret, corev1.TLSPrivateKeyKey))
	})
}

// TextIn returns a value of a Secret or ConfigMap, without what would make the configuration invalid JSON.
func TextIn(object *store.Entry, key string) string {
	if object.Type == store.ConfigMaps.Kind {
		return strings.TrimSpace(store.ConfigMaps.Item(object).Value.Data[key])
	}
	return strings.TrimSpace(strings.ToValidUTF8(string(store.Secrets.Item(object).Value.Data[key]), ""))
}
