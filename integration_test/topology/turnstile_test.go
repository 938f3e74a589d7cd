package topology_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/relock-go/relock/rlock"
)

// turnstile counts passages through a critical section, and notices company.
type turnstile struct{ inside, passages atomic.Int32 }

func (s *turnstile) pass(context.Context) error {
	defer s.inside.Add(-1)
	if s.inside.Add(1) > 1 {
		return errors.New("two holders at once")
	}
	time.Sleep(tick)
	s.passages.Add(1)
	return nil
}

// outlastedByMove is a release that stopped waiting for a slow move, and goes on in the background.
var outlastedByMove = regexp.MustCompile(`^rlock: release .*TRYAGAIN`)

// contend has each lock go through the turnstile again and again, until stop.
func (s *turnstile) contend(ctx context.Context, t *testing.T, locks ...rlock.Locker) (stop func()) {
	var stopped atomic.Bool
	var workers sync.WaitGroup
	for _, lock := range locks {
		workers.Go(func() {
			for ok := true; ok && !stopped.Load(); {
				err := lock.Do(ctx, s.pass)
				ok = outlastedByMove.MatchString(fmt.Sprint(err)) || assert.NoError(t, err)
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		workers.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (s *turnstile) awaitPassages(t *testing.T, more int32) {
	t.Helper()
	goal := s.passages.Load() + more
	await(t, patience, "progress", func() bool { return s.passages.Load() >= goal })
}

// requireAllGetThrough races the locks for one critical section, several times each.
func requireAllGetThrough(ctx context.Context, t *testing.T, locks ...rlock.Locker) {
	var s turnstile
	var workers sync.WaitGroup
	for _, lock := range locks {
		workers.Go(func() {
			for range 8 {
				assert.NoError(t, lock.Do(ctx, s.pass))
			}
		})
	}
	workers.Wait()
}
