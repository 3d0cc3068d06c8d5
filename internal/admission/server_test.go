package admission

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kongrant/kongrant/test/testenv"
)

func reviewBody(version string, request admissionv1.AdmissionRequest) []byte {
	return lo.Must(json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/" + version, Kind: "AdmissionReview"}, Request: &request,
	}))
}

func TestServerAnswersBothVersionsAndReloadsItsCertificate(t *testing.T) {
	dir := t.TempDir()
	options := ServerOptions{Listen: testenv.FreeAddr(t), CertFile: filepath.Join(dir, "tls.crt"), KeyFile: filepath.Join(dir, "tls.key")}
	// renew returns a client that trusts only the new certificate.
	renew := func() *http.Client {
		certPEM, keyPEM := lo.Must2(cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil))
		require.NoError(t, os.WriteFile(options.KeyFile, keyPEM, 0o600))
		require.NoError(t, os.WriteFile(options.CertFile, certPEM, 0o600))
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(certPEM)
		return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	}
	request := requestFor(nil, load(t, service("shop/api", plugins("a/b")))[0]).AdmissionRequest
	expectDenial := func(client *http.Client, version string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			response, err := client.Post("https://"+options.Listen+"/", "application/json", bytes.NewReader(reviewBody(version, request)))
			require.NoError(t, err)
			defer response.Body.Close()
			var reply admissionv1.AdmissionReview
			require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
			assert.Equal(t, "admission.k8s.io/"+version, reply.APIVersion)
			assert.Equal(t, request.UID, reply.Response.UID)
			assert.Contains(t, reply.Response.Result.Message, "InvalidReference")
		}, 30*time.Second, 20*time.Millisecond)
	}

	client := renew()
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- Serve(ctx, options, clusterOf(nil).view()) }()
	expectDenial(client, "v1")
	expectDenial(renew(), "v1beta1")
	stop()
	require.NoError(t, <-stopped)
}

func TestServerRefusesAnUnusableKeyPair(t *testing.T) {
	for want, options := range map[string]ServerOptions{
		"absent.crt": {CertFile: filepath.Join(t.TempDir(), "absent.crt")},
		"PEM data":   {Cert: "text", Key: "text"},
		"not both":   {Cert: "text", KeyFile: "file"},
	} {
		options.Listen = testenv.FreeAddr(t)
		assert.ErrorContains(t, Serve(t.Context(), options, nil), want)
	}
}
