package wire

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// ackTimeout is how long WAIT may block. It leaves time for the reply within Timeout.
	ackTimeout = time.Second
	// censusAge is how old the count of replicas may be before a batch brings a new one.
	censusAge = time.Second
	// denialAge is how long a server that denied INFO or WAIT is spared the command.
	denialAge = time.Minute
)

// replicas decides how many acknowledgements a master's writes need.
type replicas struct {
	config Config

	mu          sync.Mutex
	id          string
	online      bool
	nextCensus  time.Time
	graceEnd    time.Time
	deniedUntil time.Time // WAIT
}

// probe is the commands that ride behind a batch, on the connection that wrote.
type probe struct {
	wait *redis.Cmd
	info *redis.StringCmd
}

// acks is the verdict on a batch's writes.
type acks struct {
	unasked   bool // replicas came to light and no WAIT was sent
	permanent bool
	err       error
}

var confirmed acks

// isDenial reports whether the server lacks a command, or keeps it from this user.
func isDenial(err error) bool {
	return isRefusal(err) && !mayPass(err.Error()) && !redis.IsAuthError(err)
}

func (r *replicas) needed(now time.Time) int {
	switch {
	case r.config.Replicas != nil:
		return *r.config.Replicas
	case now.After(r.deniedUntil) && (r.online || now.Before(r.graceEnd)):
		return 1
	}
	return 0
}

func (r *replicas) queue(ctx context.Context, pipe redis.Pipeliner, confirm bool, now time.Time) (p probe) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if needed := r.needed(now); confirm && needed > 0 {
		p.wait = pipe.Do(ctx, "wait", needed, ackTimeout.Milliseconds())
	}
	if now.After(r.nextCensus) {
		p.info = pipe.Info(ctx, "replication")
	}
	return p
}

func (r *replicas) judge(p probe, sentAt time.Time) acks {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.info != nil {
		r.count(p.info, sentAt)
	}
	if p.wait == nil {
		return acks{unasked: r.needed(sentAt) > 0}
	}

	got, err := p.wait.Int()
	if isDenial(err) {
		r.deniedUntil = sentAt.Add(denialAge)
	}
	needed := r.needed(sentAt)
	if needed == 0 || err == nil && got >= needed {
		return confirmed
	}
	r.nextCensus = time.Time{}
	if err != nil {
		return acks{err: fmt.Errorf("WAIT for %d replicas: %w", needed, err), permanent: isDenial(err)}
	}
	return acks{err: fmt.Errorf("%d of %d replicas acknowledged the write", got, needed)}
}

func (r *replicas) count(info *redis.StringCmd, sentAt time.Time) {
	text, err := info.Result()
	if isDenial(err) {
		r.nextCensus = sentAt.Add(denialAge)
	}
	if err != nil {
		return
	}
	_, id, _ := strings.Cut(text, "master_replid:")
	id, _, _ = strings.Cut(id, "\r")
	online := strings.Contains(text, "state=online")
	switch {
	case id != r.id:
		r.graceEnd = time.Time{}
	case r.online && !online:
		// The replica may have been promoted, and then what this master grants now is lost.
		r.graceEnd = time.Now().Add(r.config.ReplicaGrace)
	}
	r.id, r.online, r.nextCensus = strings.Clone(id), online, sentAt.Add(censusAge)
}

// doubt makes the next batch bring a new count: the server may have changed.
func (r *replicas) doubt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nextCensus = time.Time{}
}

func (r *replicas) serverID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.id
}
