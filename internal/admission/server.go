package admission

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// Where Kong's Helm chart mounts the key pair.
const (
	DefaultCertFile = "/admission-webhook/tls.crt"
	DefaultKeyFile  = "/admission-webhook/tls.key"
)

// ServerOptions says where the webhook listens and which key pair it shows.
type ServerOptions struct {
	Listen string
	// The files are read again when they change.
	CertFile, KeyFile string
	// Cert and Key hold PEM text, and replace the files.
	Cert, Key string
}

// Serve runs the webhook until ctx ends.
func Serve(ctx context.Context, options ServerOptions, view View) error {
	group, ctx := errgroup.WithContext(ctx)
	listener, err := net.Listen("tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("admission webhook: %w", err)
	}
	defer listener.Close()
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if options.Cert != "" || options.Key != "" {
		if options.CertFile != "" || options.KeyFile != "" {
			return errors.New("admission webhook: give the key pair as text or as files, not both")
		}
		pair, err := tls.X509KeyPair([]byte(options.Cert), []byte(options.Key))
		if err != nil {
			return fmt.Errorf("admission webhook's key pair: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	} else {
		watcher, err := certwatcher.New(cmp.Or(options.CertFile, DefaultCertFile), cmp.Or(options.KeyFile, DefaultKeyFile))
		if err != nil {
			return fmt.Errorf("admission webhook's key pair: %w", err)
		}
		config.GetCertificate = watcher.GetCertificate
		group.Go(func() error { return watcher.Start(ctx) })
	}

	// The API server waits 30 seconds at most.
	const patience = 30 * time.Second
	server := &http.Server{Handler: NewHandler(view), TLSConfig: config, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: 3 * patience}
	group.Go(func() error {
		if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("admission webhook: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		// The timeouts bound this wait.
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	return group.Wait()
}
