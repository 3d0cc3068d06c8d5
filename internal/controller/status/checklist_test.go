package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/store"
)

func TestAStatusIsWorkedOutAgainOnlyIfAnInputDiffers(t *testing.T) {
	type inputs struct {
		report Report
		basis  any
		latest store.Object
	}
	entry := store.Ingresses.Entry(&networkingv1.Ingress{}, nil)
	before := inputs{basis: []string{"a"}, latest: entry.Object}
	for name, test := range map[string]struct {
		change func(*inputs)
		again  bool
	}{
		"nothing":         {func(in *inputs) { in.basis = []string{"a"} }, false},
		"the basis":       {func(in *inputs) { in.basis = []string{"b"} }, true},
		"no basis":        {func(in *inputs) { in.basis = nil }, true},
		"the status":      {func(in *inputs) { in.latest = &networkingv1.Ingress{} }, true},
		"acceptance":      {func(in *inputs) { in.report.Accepted = true }, true},
		"known addresses": {func(in *inputs) { in.report.Addresses = []string{} }, true},
	} {
		t.Run(name, func(t *testing.T) {
			var list checklist
			round := func(in inputs, points ...networkingv1.IngressLoadBalancerIngress) bool {
				list.startRound(in.report)
				set := func(object store.Object) { object.(*networkingv1.Ingress).Status.LoadBalancer.Ingress = points }
				return list.isRight(Update{Object: entry, Basis: in.basis, Set: set}, in.latest)
			}
			assert.True(t, round(before))
			after := before
			test.change(&after)
			for range 2 { // A wrong status stays wrong until it is written.
				assert.Equal(t, test.again, !round(after, networkingv1.IngressLoadBalancerIngress{IP: "192.0.2.1"}))
			}
		})
	}
}
