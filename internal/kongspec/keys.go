package kongspec

import (
	"crypto/x509"
	"encoding/pem"
	"strings"
)

// IsJWTKey reports whether Kong takes text as the rsa_public_key of a credential with an asymmetric algorithm.
func IsJWTKey(text, algorithm string) bool {
	block, _ := pem.Decode([]byte(text))
	if block == nil || strings.HasPrefix(algorithm, "ES") {
		return block != nil // Kong reads a key for these only when a request comes.
	}
	var err error
	switch block.Type {
	case "PUBLIC KEY":
		_, err = x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		_, err = x509.ParsePKCS1PublicKey(block.Bytes)
	case "PRIVATE KEY":
		_, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		_, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	default:
		return false
	}
	// OpenSSL also has Ed448 and RSA-PSS keys.
	return err == nil || strings.Contains(err.Error(), "unknown public key algorithm")
}
