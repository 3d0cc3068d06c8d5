package provision

import (
	"context"
	"crypto/tls"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/internal/certificates"
)

// Keys are the two key pairs of one Kong's Admin API, as PEM. No other Kong has either, so a pod that
// has taken over another's IP address cannot be sent that other's configuration.
type Keys struct{ ServerCert, ServerKey, ClientCert, ClientKey string }

// ServerName is the name in the server's certificate.
const ServerName = "kong-admin.kongrant.invalid"

const (
	clientCertKey = "client.crt"
	clientKeyKey  = "client.key"
)

func keysIn(secret *corev1.Secret) Keys {
	text := func(key string) string { return string(secret.Data[key]) }
	return Keys{text(corev1.TLSCertKey), text(corev1.TLSPrivateKeyKey), text(clientCertKey), text(clientKeyKey)}
}

func (k Keys) check() error {
	_, badServer := tls.X509KeyPair([]byte(k.ServerCert), []byte(k.ServerKey))
	_, badClient := tls.X509KeyPair([]byte(k.ClientCert), []byte(k.ClientKey))
	return errors.Join(badServer, badClient)
}

// keysFor returns the Kong's keys, or new ones if its Secret has none that work.
func (p *Provisioner) keysFor(ctx context.Context, d deployment) (Keys, error) {
	// From a stale cache, keys that were just replaced would be replaced again.
	secret := &corev1.Secret{}
	if err := p.client.Get(ctx, d.key, secret); client.IgnoreNotFound(err) != nil {
		return Keys{}, err
	}
	if keys := keysIn(secret); keys.check() == nil {
		return keys, nil
	}
	serverCert, serverKey, badServer := certificates.SelfSigned(ServerName)
	clientCert, clientKey, badClient := certificates.SelfSigned(ServerName)
	return Keys{string(serverCert), string(serverKey), string(clientCert), string(clientKey)}, errors.Join(badServer, badClient)
}

func (d deployment) secret(keys Keys) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: d.metadata(d.key.Name), Data: map[string][]byte{
		corev1.TLSCertKey: []byte(keys.ServerCert), corev1.TLSPrivateKeyKey: []byte(keys.ServerKey),
		clientCertKey: []byte(keys.ClientCert), clientKeyKey: []byte(keys.ClientKey),
	}}
}
