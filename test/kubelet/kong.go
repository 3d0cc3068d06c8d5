package kubelet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kongrant/kongrant/test/testenv"
)

// Gateway returns NAMESPACE/NAME of the Gateway that a container is the Kong of.
func (c Container) Gateway() string { return c.Pod.Annotations["kongrant.io/gateway"] }

// RealKong runs testenv.KongBin with the pod's settings. Where those say every address, it listens on the pod's.
func RealKong(ctx context.Context, c Container) error {
	hosts := filepath.Join(c.Root, "hosts")
	output, err := os.Create(filepath.Join(c.Root, "log"))
	if err = errors.Join(err, os.WriteFile(hosts, []byte("127.0.0.1 localhost "+testenv.BackendHost+"\n"), 0o644)); err != nil { //nolint:gosec // Workers read it.
		return err
	}
	defer output.Close()
	env := os.Environ()
	for name, value := range lo.Assign(c.Variables, testenv.KongIsolation(hosts)) {
		if strings.HasSuffix(name, "_LISTEN") {
			onIPv4 := slices.DeleteFunc(strings.Split(value, ", "), func(listener string) bool { return strings.HasPrefix(listener, "[::]:") })
			value = strings.ReplaceAll(strings.Join(onIPv4, ", "), "0.0.0.0:", c.IP.String()+":")
		}
		env = append(env, name+"="+value)
	}
	kong := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.KongBin(), args...) //nolint:gosec // The person who runs the test names it.
		cmd.Env, cmd.Stdout, cmd.Stderr = env, output, output
		return cmd
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	exited := make(chan error, 1)
	go func() { exited <- testenv.RunServer(running, kong("start")) }()
	select {
	case err := <-exited:
		text, _ := os.ReadFile(output.Name())
		return fmt.Errorf("the Kong has exited (%w):\n%s", err, text[max(0, len(text)-2048):])
	case <-c.Draining:
		// The hook's wait is for the pod to leave its Services, which it has. It fails for a Kong that is still starting.
		_ = kong(slices.DeleteFunc(slices.Clone(c.Lifecycle.PreStop.Exec.Command[1:]), func(arg string) bool { return strings.HasPrefix(arg, "--wait") })...).Run()
	case <-ctx.Done():
	}
	stop()
	_ = <-exited //nolint:staticcheck // It was told to stop, so how it ended does not matter.
	return nil
}

// ServeAsKong is for a Program that stands in for Kong. It serves an Admin API with the pod's certificates, and the readiness probe.
func ServeAsKong(ctx context.Context, c Container, admin http.Handler, isReady func() bool) error {
	pair, badPair := tls.LoadX509KeyPair(c.Variables["KONG_ADMIN_SSL_CERT"], c.Variables["KONG_ADMIN_SSL_CERT_KEY"])
	clientCertificate, badClient := os.ReadFile(c.Variables["KONG_NGINX_ADMIN_SSL_CLIENT_CERTIFICATE"])
	if err := errors.Join(badPair, badClient); err != nil {
		return err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: x509.NewCertPool(), ClientAuth: tls.RequireAndVerifyClientCert}
	config.ClientCAs.AppendCertsFromPEM(clientCertificate)
	status := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(lo.Ternary(isReady(), http.StatusOK, http.StatusServiceUnavailable))
	})
	for port, handler := range map[string]http.Handler{"admin-tls": admin, "status": status} {
		address, _ := c.Address(intstr.FromString(port))
		listener, err := net.Listen("tcp", address.String())
		if err != nil {
			return err
		}
		if port == "admin-tls" {
			listener = tls.NewListener(listener, config)
		}
		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
	}
	select {
	case <-ctx.Done():
	case <-c.Draining:
	}
	return nil
}
