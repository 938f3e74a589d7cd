//go:build linux || darwin

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/integration_test/testbed"
)

var (
	seed   = flag.Uint64("seed", 1, "seed for the faults and the clients' choices")
	length = flag.Duration("length", 0, "go on injecting faults for this long; each kind strikes at least once")
	only   = flag.String("only", "", "inject only the faults whose names match this regular expression")
	pace   = flag.Duration("pace", 400*time.Millisecond, "mean pause between two rounds of one goroutine")
)

const (
	clientProcesses = 3
	// shownViolations bounds the output, which has the first of each rule and subject.
	shownViolations = 30
)

func TestMain(m *testing.M) {
	if job := os.Getenv(jobVariable); job == "" {
		testbed.Main(m)
	} else if err := runProcess(job); err != nil {
		log.Fatal(err)
	}
}

var replicated = map[string]func(*testing.T) (topology, failover){"sentinel": startSentinel, "cluster": startCluster}

func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	testbed.NeedRealServer(t)
	var all totals
	t.Cleanup(func() { t.Logf("seed %d, in all: %s", *seed, &all) })
	runOn := func(name string, roles []role, start func(*testing.T) topology) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endure(newRun(t, start(t), roles), &all)
		})
	}
	runOn("single", oneMasterRoles, startSingle)
	runOn("redlock", redlockRoles, startIndependent)
	for name, start := range replicated {
		runOn(name, oneMasterRoles, func(t *testing.T) topology { top, _ := start(t); return top })
	}
}

func endure(r *run, all *totals) {
	t := r.t
	wanted, err := regexp.Compile(*only)
	require.NoError(t, err)
	for _, stored := range r.storedSemaphores() {
		require.NoError(t, poll(func() error { return stored.SetLimit(t.Context(), permitLimit) }))
	}
	for range clientProcesses {
		r.awaitOp(r.addClient(), "grant", wasGranted)
	}

	// A new client cannot tell a deposed master from one that never had a replica,
	// so clients are replaced on the servers' track, between failovers.
	decks := [][]fault{append(r.faults, fault{"kill a client", r.replaceClient}), r.linkFaults()}
	played, end := make([][]strike, len(decks)), time.Now().Add(*length)
	var tracks sync.WaitGroup
	for i, deck := range decks {
		deck = slices.DeleteFunc(deck, func(f fault) bool { return !wanted.MatchString(f.name) })
		tracks.Go(func() {
			var err error
			played[i], err = playTrack(newDice(*seed, i), deck, end)
			assert.NoError(t, err)
		})
	}
	tracks.Wait()
	strikes := slices.Concat(played...)
	slices.SortFunc(strikes, func(a, b strike) int { return cmp.Compare(a.from, b.from) })
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, faults:\n%s", *seed, lines(strikes))
		}
	})

	h := r.finish()
	violations := h.Check()
	shown := map[string]bool{}
	for _, violation := range violations {
		if key := string(violation.Rule) + violation.Subject; !shown[key] && len(shown) < shownViolations {
			shown[key] = true
			t.Error(violation)
		}
	}
	var own totals
	own.add(h, strikes, violations)
	all.add(h, strikes, violations)
	t.Log(&own)
}

func wasGranted(op history.Op) bool { return op.Until != 0 }

func lines[T fmt.Stringer](items []T) string {
	var text strings.Builder
	for _, item := range items {
		fmt.Fprintln(&text, item)
	}
	return text.String()
}

type totals struct {
	mu                                    sync.Mutex
	operations, holds, faults, violations int
	outcomes                              map[history.Outcome]int
	kinds                                 map[string]int
}

func (s *totals) add(h history.History, strikes []strike, violations []history.Violation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kinds == nil {
		s.outcomes, s.kinds = map[history.Outcome]int{}, map[string]int{}
	}
	s.operations, s.faults, s.violations = s.operations+len(h.Ops), s.faults+len(strikes), s.violations+len(violations)
	for _, op := range h.Ops {
		s.outcomes[op.Outcome]++
		if wasGranted(op) {
			s.holds++
		}
	}
	for _, strike := range strikes {
		s.kinds[strike.name]++
	}
}

func (s *totals) String() string {
	return fmt.Sprintf("%d operations, %d valid holds, %d faults, %d violations\noutcomes: %s\nfaults: %s",
		s.operations, s.holds, s.faults, s.violations, tally(s.outcomes), tally(s.kinds))
}

func tally[K ~string](counts map[K]int) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", key, counts[key]))
	}
	return strings.Join(parts, "; ")
}
