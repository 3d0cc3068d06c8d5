package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

func TestPreservedObjectsOutlastLaterChanges(t *testing.T) {
	entriesOf := func(objects *store.Store) map[*store.Entry]struct{} {
		return lo.Keyify(slices.Collect(objects.Entries()))
	}
	seeds.Each(t, 3, func(t *testing.T, seed uint64) {
		random, mirror := rand.New(rand.NewPCG(seed, 0)), NewMirror(nil, Scope{})
		var preserved []func() *store.Store
		var wanted []map[*store.Entry]struct{}
		for step := range 2 * maxHistory {
			entry := store.ConfigMaps.Entry(&corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint(random.IntN(8))}, Data: map[string]string{"step": fmt.Sprint(step)},
			}, nil)
			mirror.receive(update{changes: map[store.Ref]order.Admitted{entry.Ref: {Entry: lo.Ternary(random.IntN(4) > 0, entry, nil)}}})
			mirror.Update(func(*store.Entry) {})
			if random.IntN(20) == 0 {
				preserved, wanted = append(preserved, mirror.Preserve()), append(wanted, entriesOf(mirror.objects))
			}
		}
		require.NotEmpty(t, preserved)
		for i, objects := range preserved {
			require.Equal(t, wanted[i], entriesOf(objects()))
		}
	})
}
