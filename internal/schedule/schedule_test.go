package schedule_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/internal/schedule"
)

type stamp chan time.Time

func (s stamp) Due() { s <- time.Now() }

func TestTasksRunAtTheirLatestTimeUnlessCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start, ran := schedule.New(), time.Now(), make(stamp, 4)
		var sooner, later, cancelled schedule.Task
		s.Set(&sooner, start.Add(9*time.Second), ran)
		s.Set(&later, start.Add(2*time.Second), ran)
		s.Set(&cancelled, start.Add(3*time.Second), ran)
		s.Set(&sooner, start.Add(time.Second), ran)
		s.Set(&later, start.Add(5*time.Second), ran)
		s.Cancel(&cancelled)

		time.Sleep(time.Minute)
		require.Len(t, ran, 2)
		require.Equal(t, time.Second, (<-ran).Sub(start))
		require.Equal(t, 5*time.Second, (<-ran).Sub(start))
	})
}

func TestBackoffStaysWithinItsBounds(t *testing.T) {
	for retries := range 100 {
		ceiling := min(time.Millisecond<<min(retries, 20), time.Second)
		pause := schedule.Backoff(retries, time.Millisecond, time.Second)
		require.GreaterOrEqual(t, pause, ceiling/2)
		require.LessOrEqual(t, pause, ceiling)
	}
}
