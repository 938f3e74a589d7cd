package wire

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/keys"
	"github.com/relock-go/relock/lua"
)

// fused is the calls of a batch that run as one script, in the order in which they were queued.
type fused struct {
	fuseKey
	calls      []*Call
	oneSlot    bool
	withSource bool
	cmd        unretried
}

type fuseKey struct {
	script *lua.Script
	slot   int
	asking bool
	only   string
	part   int
}

// unretried stops go-redis from sending a pipeline again: we must know when a step may have run twice.
type unretried struct{ *redis.Cmd }

func (unretried) NoRetry() bool { return true }

func fuse(batch []*Call, bySlot bool) []*fused {
	var scripts []*fused
	var script *fused
	byKey := map[fuseKey]*fused{}
	for i, c := range batch {
		key := fuseKey{script: c.Script, asking: c.asking}
		if bySlot {
			key.slot = keys.Slot(c.Keys[0])
		}
		if c.alone || c.asking {
			key.only = fmt.Sprintf("%q", c.Keys)
		}
		if c.Step == Renew {
			key.part = i * c.cost() / renewalScript
		}
		if script == nil || script.fuseKey != key {
			if script = byKey[key]; script == nil {
				script = &fused{fuseKey: key, oneSlot: bySlot}
				if !bySlot {
					script.calls = make([]*Call, 0, len(batch)-i)
				}
				byKey[key], scripts = script, append(scripts, script)
			}
		}
		script.calls = append(script.calls, c)
		script.withSource, c.load = script.withSource || c.load, false
	}
	return scripts
}

func (f *fused) sameKeys() bool {
	return !slices.ContainsFunc(f.calls, func(c *Call) bool { return !slices.Equal(c.Keys, f.calls[0].Keys) })
}

// queue adds the script to a pipeline in driver.lua's format, and reports whether it needs a WAIT.
func (f *fused) queue(ctx context.Context, pipe redis.Pipeliner, sharded bool, sentAt time.Time) (confirm bool) {
	keyCount, argCount := 0, 0
	for _, c := range f.calls {
		for len(c.Args) > 0 && c.Args[len(c.Args)-1] == "" {
			c.Args = c.Args[:len(c.Args)-1]
		}
		keyCount, argCount = keyCount+len(c.Keys), argCount+1+len(c.Args)
		c.SentAt, c.Partial = sentAt, false
		confirm = confirm || c.Confirm
	}

	args := make([]any, 0, 4+keyCount+argCount)
	if f.withSource {
		args = append(args, "eval", f.script.Source, keyCount)
	} else {
		args = append(args, "evalsha", f.script.SHA, keyCount)
	}
	for _, c := range f.calls {
		for i := range c.Keys {
			args = append(args, &c.Keys[i])
		}
	}
	if sharded {
		args = append(args, "SPUBLISH")
	} else {
		args = append(args, "PUBLISH")
	}
	for _, c := range f.calls {
		args = append(args, header(c))
		for i := range c.Args {
			args = append(args, &c.Args[i])
		}
	}

	if f.asking {
		pipe.Do(ctx, "asking")
	}
	f.cmd = unretried{redis.NewCmd(ctx, args...)}
	_ = pipe.Process(ctx, f.cmd) // a pipeline only queues
	return confirm
}

// hotHeaders spares the steps of every lock cycle from formatting theirs.
var hotHeaders = func() map[string]*[9][11]any {
	headers := map[string]*[9][11]any{Acquire: {}, Renew: {}, Release: {}}
	for step, table := range headers {
		for keyCount := range table {
			for argCount := range table[keyCount] {
				table[keyCount][argCount] = formatHeader(step, keyCount, argCount)
			}
		}
	}
	return headers
}()

func header(c *Call) any {
	if table := hotHeaders[c.Step]; table != nil && len(c.Keys) < len(table) && len(c.Args) < len(table[0]) {
		return table[len(c.Keys)][len(c.Args)]
	}
	return formatHeader(c.Step, len(c.Keys), len(c.Args))
}

func formatHeader(step string, keyCount, argCount int) string {
	return fmt.Sprintf("%s %d %d", step, keyCount, argCount)
}
