package worker

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sectionFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "section")
	require.NoError(t, os.WriteFile(path, make([]byte, SectionSize), 0o600))
	return path
}

func TestSectionJudgesHoldersAcrossMappings(t *testing.T) {
	for name, c := range map[string]struct {
		first, second bool // exclusive
		limit         int
		allowed       bool
	}{
		"two writers":         {true, true, 0, false},
		"reader after writer": {true, false, 0, false},
		"writer after reader": {false, true, 0, false},
		"two readers":         {false, false, 0, true},
		"two of two permits":  {false, false, 2, true},
		"two of one permit":   {false, false, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := sectionFile(t)
			mapped := func() *section {
				s, err := mapSection(path, c.limit)
				require.NoError(t, err)
				t.Cleanup(func() { assert.NoError(t, s.unmap()) })
				return s
			}
			one, other := mapped(), mapped()
			require.NoError(t, one.enter(c.first))
			assert.Equal(t, c.allowed, other.enter(c.second) == nil)
			one.leave(c.first)
			other.leave(c.second)
			assert.NoError(t, one.enter(true))
		})
	}
}

func TestLockThatExcludesNobodyFailsItsJob(t *testing.T) {
	grantAll := func(ctx context.Context, inside func(bool)) error {
		inside(true)
		return ctx.Err()
	}
	job := &trial{
		job: Job{Kind: Lock, Naming: OneName, Goroutines: 2, Inside: time.Millisecond, Duration: Patience, Section: sectionFile(t)},
		open: func(context.Context, Job) (*session, error) {
			return &session{kinds: map[Kind]binder{Lock: func(string) cycle { return grantAll }}}, nil
		},
	}
	job.ctx, job.fail = context.WithCancelCause(t.Context())
	run, err := job.prepare()
	require.NoError(t, err)
	defer job.end()
	assert.Contains(t, job.stamp(run()).Error, "exclusion broken")
}
