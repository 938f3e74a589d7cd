package demo

import (
	"context"
	"sync"
	"time"
)

// crowd counts the workers inside a critical section, without the help of the lock being shown.
type crowd struct {
	mu           sync.Mutex
	inside, peak int
}

// visit returns a critical section that stays until the crowd has once been this large,
// and then a little longer, to give an intruder time to show.
func (c *crowd) visit(company int) func(context.Context) error {
	return func(ctx context.Context) error {
		c.add(1)
		defer c.add(-1)
		if err := until(ctx, func() bool { return c.add(0) >= company }); err != nil {
			return err
		}
		return sleep(ctx, 10*time.Millisecond)
	}
}

// add returns the peak so far.
func (c *crowd) add(workers int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inside += workers
	c.peak = max(c.peak, c.inside)
	return c.peak
}
