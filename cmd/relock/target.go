package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/relock-go/relock/cmd/relock/internal/server"
	"github.com/relock-go/relock/rlock"
)

const (
	addressVariable = "RELOCK_REDIS"
	prefixVariable  = "RELOCK_PREFIX"
)

// target is the flags that say where the locks are.
type target struct {
	address, prefix string
	given           func(flag string) bool
}

func newTarget(root *cobra.Command) *target {
	flags := root.PersistentFlags()
	t := &target{given: flags.Changed}
	// The environment is not the flag's default, because help would print its password.
	flags.StringVar(&t.address, "redis", "", "`address` of Redis, Sentinel or a cluster (default $RELOCK_REDIS, $REDIS_URL or localhost:6379)")
	flags.StringVar(&t.prefix, "prefix", os.Getenv(prefixVariable), "`text` before every lock name, as rlock.WithPrefix (or $RELOCK_PREFIX)")
	return t
}

// session is a connection to the target.
type session struct {
	*server.Server
	locks  *rlock.Client
	prefix string
}

// with connects, calls fn, and gives any error its exit code.
func (t *target) with(ctx context.Context, fn func(*session) error, opts ...rlock.ClientOption) error {
	srv, err := t.connect(ctx)
	if err != nil {
		return classify(err)
	}
	defer srv.Redis.Close()
	return t.on(srv, fn, opts...)
}

func (t *target) on(srv *server.Server, fn func(*session) error, opts ...rlock.ClientOption) error {
	s := &session{Server: srv, prefix: t.prefix}
	var err error
	if s.locks, err = s.newClient(opts...); err != nil {
		return failure{exitUsage, err}
	}
	defer s.locks.Close()
	return classify(fn(s))
}

func (s *session) newClient(opts ...rlock.ClientOption) (*rlock.Client, error) {
	return rlock.NewClient(s.Redis, append(opts, rlock.WithPrefix(s.prefix))...)
}

func (t *target) connect(ctx context.Context) (*server.Server, error) {
	source, text := t.chooseAddress()
	address, err := server.Parse(text, os.Getenv("REDISCLI_AUTH"))
	if err != nil {
		return nil, failf(exitUsage, "bad address in %s: %w", source, err)
	}
	srv, err := address.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot use Redis at %s (from %s): %w", address, source, cmp.Or(ctx.Err(), err))
	}
	return srv, nil
}

// chooseAddress takes an empty --redis as given: it is an unset shell variable, and the
// default server would be the wrong place to lock.
func (t *target) chooseAddress() (source, text string) {
	if t.given("redis") {
		return "--redis", t.address
	}
	for _, variable := range []string{addressVariable, "REDIS_URL"} {
		if text := os.Getenv(variable); text != "" {
			return variable, text
		}
	}
	return "the default; set --redis or REDIS_URL", "localhost:6379"
}
