//go:build linux || darwin

package faults

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/integration_test/testbed"
)

// These tests show that a run can fail: the same clients, history and checker, on locks that must.

func brokenRules(h history.History) (rules []history.Rule) {
	for _, violation := range h.Check() {
		rules = append(rules, violation.Rule)
	}
	return slices.Compact(rules)
}

func TestRunRejectsABrokenLock(t *testing.T) {
	t.Parallel()
	testbed.NeedRealServer(t)
	r := newRun(t, startSingle(t), []role{{"broken", crowded}})
	r.Pace = shortLease / 8
	r.addClient()
	r.addClient()
	require.NoError(t, poll(func() error {
		if len(history.History{Ops: r.ops()}.Check()) == 0 {
			return errors.New("the checker has found nothing")
		}
		return nil
	}))
	assert.Equal(t, []history.Rule{history.Exclusion}, brokenRules(r.finish()))
}

func TestFailoverLosesALockOnlyWithoutAcknowledgement(t *testing.T) {
	t.Parallel()
	for name, start := range replicated {
		t.Run(name+"/WithReplicas(0)", func(t *testing.T) {
			t.Parallel()
			first, h := lockDuringFailover(t, start, new(0))
			assert.Equal(t, history.OK, first)
			assert.Equal(t, []history.Rule{history.Exclusion}, brokenRules(h))
		})
		t.Run(name+"/defaults", func(t *testing.T) {
			t.Parallel()
			first, h := lockDuringFailover(t, start, nil)
			assert.Equal(t, history.Unavailable, first)
			assert.Empty(t, h.Check())
		})
	}
}

// lockDuringFailover has one process ask a master whose replica lags, and another ask its
// successor. It returns what the first was told, and the history.
func lockDuringFailover(t *testing.T, start func(*testing.T) (topology, failover), replicas *int) (history.Outcome, history.History) {
	top, f := start(t)
	r := newRun(t, top, []role{{Workload: "keep"}})
	// However long the failover takes, no renewal tells the first holder of its loss.
	r.Replicas, r.Watchdog = replicas, time.Hour
	s, err := f.find(keptLock)
	require.NoError(t, err)

	var first history.Op
	require.NoError(t, f.replaceLagging(s, func() {
		first = r.awaitOp(r.addClient(), "answer", func(history.Op) bool { return true })
	}))
	require.NoError(t, f.settle())
	r.awaitOp(r.addClient(), "grant or refusal", func(op history.Op) bool { return wasGranted(op) || op.Outcome == history.GaveUp })
	return first.Outcome, r.finish()
}
