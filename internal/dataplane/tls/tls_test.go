package tls_test

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/stagetest"
)

func TestOnlyKongOperatorsKindsMayKeepAKeyPairInAVault(t *testing.T) {
	in, objects := stagetest.Input(t, stage.Options{}, `{apiVersion: v1, kind: Secret, metadata: {name: pair},
  stringData: {tls.crt: "{vault://env/cert}", tls.key: "{vault://env/key}"}}`)
	assert.True(t, tls.KeyPairIn(objects[0]).Valid)

	certificate, problem := tls.NewRegistry(in).KeyPair(objects[0].Ref, objects[0])
	assert.Nil(t, certificate)
	require.NotNil(t, problem)
	assert.Equal(t, findings.InvalidCertificate, problem.Reason)
}

func TestServicesWithDifferentTrustShareNoConnections(t *testing.T) {
	in, objects := stagetest.Input(t, stage.Options{}, stagetest.Service("new", 2022), stagetest.Service("old", 2020), stagetest.Service("alike", 2021))
	var traffic kongstate.Traffic
	for i, object := range objects {
		traffic.Services = append(traffic.Services, &kongstate.Service{
			Service: kong.Service{Name: &object.Name, Protocol: new("https"), Host: new("backend.test"), TLSVerify: new(i == 0)}, Source: object,
		})
	}
	settled := tls.NewRegistry(in).Settle(traffic)
	require.Len(t, settled.Certificates, 1)
	assert.Same(t, settled.Certificates[0], traffic.Services[0].ClientCert, "the newer service is set apart")
	assert.Nil(t, traffic.Services[1].ClientCert)
	assert.Nil(t, traffic.Services[2].ClientCert)
}
