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
	// denialAge is how long a server that denied INFO is spared the command.
	denialAge = time.Minute
)

// replicas decides how many acknowledgements a master's writes need.
type replicas struct {
	config Config

	mu         sync.Mutex
	latest     census
	nextCensus time.Time
	// The suspect had a replica, and has lost it or been replaced. That replica may be the master
	// now, and then what the suspect grants is lost, so until graceEnd it needs one all the same.
	suspect  string
	graceEnd time.Time
}

// census is what one server said of itself.
type census struct {
	id         string
	replicated bool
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

func (r *replicas) needed(server census, now time.Time) int {
	switch {
	case r.config.Replicas != nil:
		return *r.config.Replicas
	case server.replicated || server.id == r.suspect && now.Before(r.graceEnd):
		return 1
	}
	return 0
}

func (r *replicas) queue(ctx context.Context, pipe redis.Pipeliner, confirm bool, now time.Time) (p probe) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if needed := r.needed(r.latest, now); confirm && needed > 0 {
		p.wait = pipe.Do(ctx, "wait", needed, ackTimeout.Milliseconds())
	}
	// During a failover one pool can reach two servers, so each batch asks which it has.
	if now.After(r.nextCensus) || confirm && now.Before(r.graceEnd) {
		p.info = pipe.Info(ctx, "replication")
	}
	return p
}

func (r *replicas) judge(p probe, sentAt time.Time) acks {
	r.mu.Lock()
	defer r.mu.Unlock()
	identified := p.info != nil && r.count(p.info, sentAt)
	needed := r.needed(r.latest, sentAt)
	if !identified && r.config.Replicas == nil && (p.wait != nil || sentAt.Before(r.graceEnd)) {
		needed = 1 // the latest census may be another server's
	}
	if p.wait == nil {
		return acks{unasked: needed > 0}
	}

	got, err := p.wait.Int()
	// A denial excuses this batch alone. Remembered, it could outlive the reason for it.
	if isDenial(err) && r.config.Replicas == nil {
		return confirmed
	}
	if needed == 0 || err == nil && got >= needed {
		return confirmed
	}
	r.nextCensus = time.Time{}
	if err != nil {
		return acks{err: fmt.Errorf("WAIT for %d replicas: %w", needed, err), permanent: isDenial(err)}
	}
	return acks{err: fmt.Errorf("%d of %d replicas acknowledged the write", got, needed)}
}

// count takes a census, and reports whether the server gave one.
func (r *replicas) count(info *redis.StringCmd, sentAt time.Time) bool {
	text, err := info.Result()
	if isDenial(err) {
		r.nextCensus, r.graceEnd = sentAt.Add(denialAge), time.Time{}
	}
	if err != nil {
		return false
	}
	_, id, _ := strings.Cut(text, "master_replid:")
	id, _, _ = strings.Cut(id, "\r")
	server := census{id: strings.Clone(id), replicated: strings.Contains(text, "state=online")}
	switch {
	case r.latest.replicated && server != r.latest:
		r.suspect, r.graceEnd = r.latest.id, time.Now().Add(r.config.ReplicaGrace)
	case id != "" && id == r.suspect && id != r.latest.id:
		r.graceEnd = time.Now().Add(r.config.ReplicaGrace) // it still answers beside its successor
	}
	r.latest, r.nextCensus = server, sentAt.Add(censusAge)
	return true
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
	return r.latest.id
}
