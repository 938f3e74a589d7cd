package primitive

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/internal/keys"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wire"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// Steps that share a script also share what they have read, and put work off until its end.
func TestStepsDoTheSameFusedAsAlone(t *testing.T) {
	const seeds, batches, holds = 20, 25, 8
	for name, sides := range map[string][]*Primitive{"fair": {Fair}, "read-write": {Read, Read, Write}, "semaphore": {Permits}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alone, fused := newStage(t), newStage(t)
			for seed := range uint64(seeds) {
				random := rand.New(rand.NewPCG(seed, 0))
				for range batches {
					var steps []wire.Call
					for range 1 + random.IntN(holds) {
						hold := random.IntN(2 + int(seed)%(holds-1))
						steps = append(steps, randomStep(random, sides[hold%len(sides)], hold))
					}
					var want []wire.Status
					for _, step := range steps {
						want = append(want, alone.run(step)...)
					}
					require.Equal(t, want, fused.run(steps...), "seed %d", seed)
					require.Equal(t, alone.state(), fused.state(), "seed %d", seed)
				}
				alone.clear()
				fused.clear()
			}
		})
	}
}

// randomStep gives every owner two holds, and the holds leases that differ by whole hours.
func randomStep(random *rand.Rand, p *Primitive, hold int) wire.Call {
	owner, id, ticket := fmt.Sprint("owner", hold/2), fmt.Sprint("~C.", hold), fmt.Sprint("~C.t", hold)
	lease := fmt.Sprint((time.Duration(1+hold%3) * time.Hour).Milliseconds())
	if p == Permits {
		id += fmt.Sprintf(" %d 3 0 0 ", 1+hold%2)
	}
	names, channel := p.layout("job", false)
	acquire := wire.Call{Step: wire.Acquire, Args: []string{owner, id, lease, p.kind.Flags, 7: ticket, channel}}
	release := wire.Call{Step: wire.Release, Args: []string{owner, id, channel, p.kind.Flags}}
	steps := []wire.Call{
		acquire, acquire, release, release,
		{Step: wire.Renew, Args: []string{owner, id, lease, p.kind.Flags}},
		{Step: "leave", Args: []string{ticket, channel, p.kind.Flags}},
	}
	step := steps[random.IntN(len(steps))]
	step.Script, step.Keys = p.kind.Script, names
	return step
}

type stage struct {
	*testing.T
	rdb  *redis.Client
	link *wire.Link
}

func newStage(t *testing.T) stage {
	rdb := testbed.StartReal(t).Redis(t)
	link := wire.NewLink(rdb, schedule.New(), wire.Config{})
	t.Cleanup(link.Close)
	return stage{t, rdb, link}
}

func (s stage) run(steps ...wire.Call) (statuses []wire.Status) {
	steps = slices.Clone(steps)
	done := make(chan *wire.Call, len(steps))
	for i := range steps {
		steps[i].Receiver = wire.ReceiverFunc(func(c *wire.Call) { done <- c })
		if i > 0 {
			steps[i-1].Next = &steps[i]
		}
	}
	s.link.Send(&steps[0])
	for range steps {
		c := <-done
		require.NoError(s, c.Err)
		statuses = append(statuses, c.Status)
	}
	return statuses
}

// state leaves out what depends on the moment: scores, start times, and TTLs below the hour.
func (s stage) state() map[string]string {
	ctx, state := s.Context(), map[string]string{}
	for _, key := range s.rdb.Keys(ctx, "*").Val() {
		var members []string
		switch s.rdb.Type(ctx, key).Val() {
		case "zset":
			if members = s.rdb.ZRange(ctx, key, 0, -1).Val(); !strings.HasPrefix(members[0], "~C.t") || strings.HasPrefix(key, "redisson") {
				slices.Sort(members)
			}
		case "list":
			members = s.rdb.LRange(ctx, key, 0, -1).Val()
		case "hash":
			hash := s.rdb.HGetAll(ctx, key).Val()
			for _, field := range slices.Sorted(maps.Keys(hash)) {
				if members = append(members, field); field[0] != '~' {
					members = append(members, hash[field])
				}
			}
		}
		ttl := s.rdb.PTTL(ctx, key).Val()
		state[key] = fmt.Sprint(members, ttl > 0, ttl.Round(time.Hour))
	}
	delete(state, keys.Own(keys.Turn, "job")) // one that no reader has any more may linger
	return state
}

func (s stage) clear() { require.NoError(s, s.rdb.FlushAll(s.Context()).Err()) }
