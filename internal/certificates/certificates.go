// Package certificates gives an installation its TLS key pairs, so that it needs no cert-manager.
// Each is self-signed and trusted by itself, so there is no authority's key to guard.
package certificates

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const validityYears = 10

// Fill gives an existing Secret a key pair for the Service of the same name, unless it has one. It
// returns the certificate.
func Fill(ctx context.Context, secrets coreclient.SecretsGetter, namespace, name string) ([]byte, error) {
	secret, err := secrets.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if len(secret.Data) > 0 {
		if _, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err != nil {
			return nil, fmt.Errorf("the Secret %s/%s is neither empty nor a key pair in %s and %s", namespace, name, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
		}
		return secret.Data[corev1.TLSCertKey], nil
	}
	certPEM, keyPEM, err := SelfSigned(name + "." + namespace + ".svc")
	if err != nil {
		return nil, err
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM}
	_, err = secrets.Secrets(namespace).Update(ctx, secret, metav1.UpdateOptions{})
	return certPEM, err
}

// Trust fills the Secret of each Service that a ValidatingWebhookConfiguration calls, and has the
// API server trust that certificate.
func Trust(ctx context.Context, secrets coreclient.SecretsGetter, configurations admissionclient.ValidatingWebhookConfigurationInterface, name string) error {
	configuration, err := configurations.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for i, webhook := range configuration.Webhooks {
		service := webhook.ClientConfig.Service
		if service == nil {
			return fmt.Errorf("webhook %s calls a URL, not a Service", webhook.Name)
		}
		if configuration.Webhooks[i].ClientConfig.CABundle, err = Fill(ctx, secrets, service.Namespace, service.Name); err != nil {
			return err
		}
	}
	_, err = configurations.Update(ctx, configuration, metav1.UpdateOptions{})
	return err
}

// SelfSigned returns a new key pair for a server or a client of that name.
func SelfSigned(host string) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kongrant"}, DNSNames: []string{host},
		// Nodes' clocks differ a little.
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(validityYears, 0, 0),
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), keyPEM, err
}
