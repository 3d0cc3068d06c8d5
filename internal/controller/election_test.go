package controller

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// twoReplicas returns the locks of a leader and of another replica.
func twoReplicas(t *testing.T) (leader, other *leadership) {
	leases := fake.NewClientset().CoordinationV1()
	replica := func(identity string) *leadership {
		l := &leadership{onTerm: func(context.Context) {}, Interface: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: "kong", Name: "lease"}, Client: leases, LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		}}
		l.candidacy.Store(eligible)
		return l
	}
	leader = replica("leader")
	require.NoError(t, leader.Create(t.Context(), heldBy("leader")))
	require.NotNil(t, leader.current())
	return leader, replica("other")
}

func heldBy(identity string) resourcelock.LeaderElectionRecord {
	return resourcelock.LeaderElectionRecord{HolderIdentity: identity}
}

func holder(t *testing.T, l *leadership) string {
	record, _, err := l.Get(t.Context())
	require.NoError(t, err)
	return record.HolderIdentity
}

// The elector does this when it was frozen during a renewal: it reads the Lease, and then releases it
// on the strength of what it saw before.
func TestADeposedLeaderDoesNotReleaseItsSuccessorsLease(t *testing.T) {
	deposed, successor := twoReplicas(t)
	require.Equal(t, "leader", holder(t, successor))
	require.NoError(t, successor.Update(t.Context(), heldBy("other")))

	require.Equal(t, "other", holder(t, deposed))
	assert.Nil(t, deposed.current())
	require.NoError(t, deposed.Update(t.Context(), heldBy("")))
	assert.Equal(t, "other", holder(t, successor))

	require.NoError(t, successor.Update(t.Context(), heldBy("")))
	assert.Empty(t, holder(t, deposed))
}

func TestATermThatHasLapsedIsNotResumed(t *testing.T) {
	leader, _ := twoReplicas(t)
	first := leader.current()
	require.NoError(t, leader.Update(t.Context(), heldBy("leader")))
	assert.Same(t, first, leader.current())

	first.ends.Store(new(time.Now().Add(-time.Second)))
	assert.Nil(t, leader.current())
	require.NoError(t, leader.Update(t.Context(), heldBy("leader")))
	assert.Nil(t, leader.current())
	require.NoError(t, leader.Update(t.Context(), heldBy("leader")))
	require.NotNil(t, leader.current())
	assert.NotSame(t, first, leader.current())
}
