package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
)

// Redisson's names, which Relock shares.
const (
	lockChannel  = "redisson_lock__channel"
	tokenCounter = "redisson_lock_token"
)

const probeTimeout = 5 * time.Second

func probeName() string { return "relock-doctor:" + rand.Text() }

// companion is Redisson's rule for a key or channel that goes with a lock.
func companion(family, name string) string {
	if strings.Contains(name, "{") {
		return family + ":" + name
	}
	return family + ":{" + name + "}"
}

// checkLocks uses each primitive, since only that shows what an ACL allows inside a script.
func (s *session) checkLocks(ctx context.Context) finding {
	name := probeName()
	defer s.Redis.Del(context.WithoutCancel(ctx), companion(tokenCounter, s.prefix+name))
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	nothing := func(context.Context) error { return nil }
	shared := rreadwrite.New(s.locks, name)
	for _, probe := range []struct {
		kind string
		use  func() error
	}{
		{"plain lock", func() error { return rlock.New(s.locks, name).Do(ctx, nothing) }},
		{"fencing token", func() error { return rlock.New(s.locks, name).Do(ctx, nothing, rlock.Fenced()) }},
		{"fair lock", func() error { return rfair.New(s.locks, name).Do(ctx, nothing) }},
		{"read lock", func() error { return shared.Read().Do(ctx, nothing) }},
		{"write lock", func() error { return shared.Write().Do(ctx, nothing) }},
		{"semaphore", func() error { return semaphore.New(s.locks, name, 1).Do(ctx, 1, nothing) }},
	} {
		if err := probe.use(); err != nil {
			return fault(fmt.Sprintf("%s: %v", probe.kind, err), s.adviseOnLocks(err))
		}
	}
	return fine("took and released each kind, so the ACL allows them")
}

func (s *session) adviseOnLocks(err error) string {
	switch text := err.Error(); {
	case strings.Contains(text, "NOPERM"), strings.Contains(text, "ACL"), strings.Contains(text, "user executing the script"):
		p := globEscaper.Replace(s.prefix)
		return fmt.Sprintf("allow this user +@scripting +@read +@write +time ~%s* ~{%s* ~relock:* ~redisson_*, or pass the --prefix it may use", p, p)
	case strings.Contains(text, "OOM"):
		return "free some memory or raise maxmemory"
	case strings.Contains(text, "READONLY"):
		return "give the address of the master, or of Sentinel"
	}
	return "the server must accept writes and run Lua scripts"
}

// checkChannels passes a message on one channel of each family that locks use.
func (s *session) checkChannels(ctx context.Context) finding {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	name := s.prefix + probeName()
	sharded := s.isCluster() && s.Redis.PubSubShardNumSub(ctx, name).Err() == nil
	for _, family := range []string{lockChannel, "redisson_rwlock", "redisson_sc"} {
		if err := s.echo(ctx, companion(family, name), sharded); err != nil {
			return warning("waiters will poll, which is slower: "+err.Error(), "allow this user +@pubsub &redisson_*")
		}
	}
	if sharded {
		return fine("messages arrive (sharded)")
	}
	return fine("messages arrive")
}

func (s *session) echo(ctx context.Context, channel string, sharded bool) error {
	subscribe, publish := s.Redis.Subscribe, s.Redis.Publish
	if sharded {
		subscribe, publish = s.Redis.SSubscribe, s.Redis.SPublish
	}
	subscription := subscribe(ctx, channel)
	defer subscription.Close()

	if _, err := subscription.Receive(ctx); err != nil {
		return err
	}
	if err := publish(ctx, channel, "0").Err(); err != nil {
		return err
	}
	reply, err := subscription.Receive(ctx)
	if _, ok := reply.(*redis.Message); err == nil && !ok {
		return errors.New("the message did not arrive")
	}
	return err
}
