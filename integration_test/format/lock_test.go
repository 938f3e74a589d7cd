package format_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
)

func TestPlainLock(t *testing.T) {
	s := newScene(t)
	mu := rlock.New(s.client, "job")
	outer := s.held(mu.Lock(s.as("ann"), rlock.Label("nightly run")))
	s.expectStored(`
		job (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 nightly run"`)

	inner := s.held(mu.Lock(s.as("ann"), rlock.Lease(2*time.Hour)))
	s.expectStored(`
		job (hash, TTL +120m)
		  ann = "2"
		  ~client.1 = "<ms +0m> 3600000 0 nightly run"
		  ~client.2 = "<ms +0m> 7200000 0 "
		  ~owner = "ann"`)

	s.check(inner.Release())
	s.expectPublished()
	s.check(outer.Release())
	s.expectPublished("redisson_lock__channel:{job} 0")
	s.expectStored(``)

	s.held(mu.Lock(s.as("ann")))
	s.done(mu.ForceUnlock(t.Context()))
	s.expectPublished("redisson_lock__channel:{job} 0")
	s.expectStored(``)
}

func TestDefaultOwner(t *testing.T) {
	s := newScene(t)
	s.held(rlock.New(s.client, "job").Lock(t.Context()))
	owner := s.client.Owner(t.Context())
	require.Equal(t, "1", s.rdb.HGet(t.Context(), "job", owner).Val())

	host, err := os.Hostname()
	s.check(err)
	process := regexp.QuoteMeta(fmt.Sprintf("%s:%d:", host, os.Getpid()))
	require.Regexp(t, "^"+process+`[A-Z2-7]{13}:\d+$`, owner)
	require.Regexp(t, "^"+process+`[A-Z2-7]{26}$`, s.client.Owner(rlock.NewOwner(t.Context())))
}

func TestFencedLock(t *testing.T) {
	s := newScene(t)
	hold := s.held(rlock.New(s.client, "job").Lock(s.as("ann"), rlock.Fenced()))
	s.expectStored(`
		job (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 "
		  ~token = "<µs +0m>"
		redisson_lock_token:{job} (string, no TTL)
		  <µs +0m>`)

	s.check(hold.Release())
	s.expectStored(`
		redisson_lock_token:{job} (string, no TTL)
		  <µs +0m>`)
	require.Equal(t, fmt.Sprint(hold.Token()), s.rdb.Get(t.Context(), "redisson_lock_token:{job}").Val())
}

func TestMinHold(t *testing.T) {
	s := newScene(t)
	hold := s.held(rlock.New(s.client, "job").Lock(s.as("ann"), rlock.MinHold(2*time.Hour)))
	s.expectStored(`
		job (hash, TTL +120m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 7200000 "`)

	s.check(hold.Release())
	s.expectStored(`
		job (hash, TTL +120m)
		  ~min = "<ms +120m>"`)
}

func TestWaiterThatCannotSubscribe(t *testing.T) {
	s := newScene(t)
	s.check(s.rdb.Do(t.Context(), "ACL", "SETUSER", "deaf", "on", ">secret", "~*", "resetchannels", "+@all").Err())
	deaf := s.newClient(&redis.Options{Addr: s.server.Addr(), Username: "deaf", Password: "secret"})
	hold := s.held(rlock.New(s.client, "job").Lock(s.as("ann")))
	grant := s.inBackground(func() (*rlock.Hold, error) { return rlock.New(deaf, "job").Lock(s.as("bob")) })
	s.expectStored(`
		job (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 "
		  ~wanted = "1"`)
	s.check(hold.Release())
	s.check(grant().Release())
}

func TestFairLock(t *testing.T) {
	s := newScene(t)
	mu := rfair.New(s.client, "job")
	hold := s.held(mu.Lock(s.as("ann")))
	s.expectStored(`
		job (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 "`)

	other := rfair.New(s.newClient(&redis.Options{Addr: s.server.Addr()}), "job")
	grant := s.inBackground(func() (*rlock.Hold, error) { return other.Lock(s.as("bob")) })
	s.expectStored(`
		job (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 "
		redisson_lock_queue:{job} (list, no TTL)
		  ~client.2
		redisson_lock_timeout:{job} (zset, no TTL)
		  "~client.2" @ <ms +60m>
		relock:clients:{job} (zset, TTL +0m)
		  "~client" @ <ms +0m>
		relock:places:{job} (zset, TTL +0m)
		  "~client.2" @ <µs +0m>`)

	s.check(hold.Release())
	s.check(grant().Release())
	s.expectPublished("redisson_lock__channel:{job}:~client.2 0")
	s.expectStored(``)
}

func TestPrefixAndHashTag(t *testing.T) {
	s := newScene(t, rlock.WithPrefix("shop:"))
	mu := rfair.New(s.client, "{eu}:job", rlock.Fenced())
	hold := s.held(mu.Lock(s.as("ann")))
	grant := s.inBackground(func() (*rlock.Hold, error) { return mu.Lock(s.as("bob")) })
	s.expectStored(`
		redisson_lock_queue:shop:{eu}:job (list, no TTL)
		  ~client.2
		redisson_lock_timeout:shop:{eu}:job (zset, no TTL)
		  "~client.2" @ <ms +60m>
		redisson_lock_token:shop:{eu}:job (string, no TTL)
		  <µs +0m>
		relock:clients=shop:{eu}:job (zset, TTL +0m)
		  "~client" @ <ms +0m>
		relock:places=shop:{eu}:job (zset, TTL +0m)
		  "~client.2" @ <µs +0m>
		shop:{eu}:job (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 "
		  ~token = "<µs +0m>"`)
	s.check(hold.Release())
	s.check(grant().Release())
}

func TestMultiStoresOnlyItsMembers(t *testing.T) {
	s := newScene(t)
	s.held(rlock.Multi(rlock.New(s.client, "a"), rlock.New(s.client, "b")).Lock(s.as("ann")))
	s.expectStored(`
		a (hash, TTL +60m)
		  ann = "1"
		  ~client.1 = "<ms +0m> 3600000 0 "
		b (hash, TTL +60m)
		  ann = "1"
		  ~client.2 = "<ms +0m> 3600000 0 "`)
}
