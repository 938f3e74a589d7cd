package contract_test

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/integration_test/testbed/expect"
)

// view looks at a topology's servers directly, not through the library.
type view struct {
	deployments []redis.UniversalClient
	masters     []*redis.Client
}

func newView(t *testing.T, top topology) *view {
	v := &view{deployments: top.connect(nil)}
	for _, master := range top.masters {
		v.masters = append(v.masters, master.Redis(t))
	}
	return v
}

func (v *view) close() {
	for _, rdb := range v.deployments {
		rdb.Close()
	}
	for _, rdb := range v.masters {
		rdb.Close()
	}
}

// keys lists the test's keys on every master.
func (w *world) keys() (keys []string) {
	for _, master := range w.view.masters {
		keys = append(keys, w.keysOn(master)...)
	}
	return keys
}

func (w *world) keysOn(master *redis.Client) []string {
	return expect.That(master.Keys(context.Background(), w.pattern()).Result()).OK(w)
}

// channels lists the test's channels that have a subscriber.
func (w *world) channels() (channels []string) {
	ctx := context.Background()
	for _, master := range w.view.masters {
		channels = append(channels, expect.That(master.PubSubChannels(ctx, w.pattern()).Result()).OK(w)...)
		// A server that lacks the command has no such channels.
		channels = append(channels, master.PubSubShardChannels(ctx, w.pattern()).Val()...)
	}
	return channels
}

func (w *world) pattern() string { return "*" + w.name + "*" }

// everywhere sends a command, whose first argument is a key, to each deployment.
func (w *world) everywhere(command ...any) (replies []any) {
	for _, rdb := range w.view.deployments {
		replies = append(replies, expect.That(rdb.Do(w.ctx, command...).Result()).OK(w))
	}
	return replies
}

// wipe loses the test's data without a word to anyone, as an eviction would.
func (w *world) wipe() {
	for _, master := range w.view.masters {
		for _, key := range w.keysOn(master) {
			if key != w.name || !w.kind.storesLimit {
				expect.That(master.Del(w.ctx, key).Result()).OK(w)
			}
		}
	}
	if w.kind.storesLimit {
		w.everywhere("SET", w.name, 1)
	}
}
