package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/rlock"
)

const (
	scanPage = 1000
	// Calls in flight together share a round trip, so there are many.
	inspectors = 128
)

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// scan finds held locks. Inspect alone decides what is a lock.
type scan struct {
	*session
	walked, found, denied atomic.Int64

	mu    sync.Mutex
	views map[string]lockView // by name, since SCAN may repeat a key
}

// run returns the locks in order of name; with an error, those found until then.
func (s *scan) run(ctx context.Context, pattern string) ([]lockView, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.views = map[string]lockView{}

	names := make(chan string, scanPage)
	var workers sync.WaitGroup
	for range inspectors {
		workers.Go(func() {
			for name := range names {
				if err := s.consider(ctx, name); err != nil {
					cancel(err)
				}
			}
		})
	}
	err := s.EachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		return s.walk(ctx, master, globEscaper.Replace(s.prefix)+pattern, names)
	})
	if err != nil {
		cancel(err)
	}
	close(names)
	workers.Wait()

	locks := make([]lockView, 0, len(s.views))
	for _, view := range s.views {
		locks = append(locks, view)
	}
	slices.SortFunc(locks, func(a, b lockView) int { return strings.Compare(a.Name, b.Name) })
	return locks, context.Cause(ctx)
}

func (s *scan) walk(ctx context.Context, master *redis.Client, match string, names chan<- string) error {
	for cursor := uint64(0); ; {
		keys, next, err := master.Scan(ctx, cursor, match, scanPage).Result()
		if err != nil {
			return fmt.Errorf("scan %s: %w", master.Options().Addr, err)
		}
		for _, key := range keys {
			names <- strings.TrimPrefix(key, s.prefix)
		}
		if cursor = next; cursor == 0 {
			return nil
		}
		s.walked.Add(scanPage)
	}
}

func (s *scan) consider(ctx context.Context, name string) error {
	view, err := s.inspect(ctx, name)
	switch {
	case errors.Is(err, rlock.ErrInvalid):
	case redis.IsPermissionError(err) && strings.Contains(err.Error(), "key"):
		s.denied.Add(1) // SCAN lists keys that the ACL hides
	case err != nil:
		return err
	case len(view.Holders) > 0:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.views[name] = view
		s.found.Store(int64(len(s.views)))
	}
	return nil
}
