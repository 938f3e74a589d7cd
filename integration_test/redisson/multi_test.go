package redisson_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
)

func testMulti(t *testing.T, c cell) {
	kinds := []kind{plain, fair, write}
	names := []string{c.newName(), c.newName(), c.newName()}
	var inJava []object
	var inGo []rlock.Locker
	for i, k := range kinds {
		inJava = append(inJava, k.javaObject(t, c.redisson, names[i]))
		inGo = append(inGo, k.mutex(c.client, names[i]))
	}
	wholes := c.wholes(t, rlock.Multi(inGo...), "getMultiLock", inJava)

	c.checkWholes(t, wholes)
	c.bothWays(t, "all-or-none", func(t *testing.T, first, second side) {
		for i, k := range kinds {
			holder := first.holding(t, k, names[i])
			require.False(t, wholes[second.language].try(t))
			release(t, holder)
		}
		for i, k := range kinds {
			until(t, "the failed attempts have left nothing held", func() bool { return first.canTake(t, k, names[i]) })
		}
	})
}

func testRedlock(t *testing.T, c cell) {
	name, nodes := c.newName(), []cell{c}
	for _, spare := range c.spares {
		node := c
		node.deployment = spare
		nodes = append(nodes, node.connect(t, c.redisson.vm))
	}
	var inJava []object
	var inGo []*rlock.Client
	for _, node := range nodes {
		inJava = append(inJava, plain.javaObject(t, node.redisson, name))
		inGo = append(inGo, node.client)
	}
	wholes := c.wholes(t, got(redlock.New(inGo, name))(t), "getRedLock", inJava)

	c.checkWholes(t, wholes)
	c.bothWays(t, "majority", func(t *testing.T, first, second side) {
		sideOf := cell.goSide
		if first.language == "Java" {
			sideOf = cell.javaSide
		}
		whole := wholes[second.language]
		minority := sideOf(nodes[0]).holding(t, plain, name)
		acquire(t, whole)
		release(t, whole)
		majority := sideOf(nodes[2]).holding(t, plain, name)
		require.False(t, whole.try(t))
		release(t, minority)
		release(t, majority)
	})
}

// wholes returns a lock of many members in each language.
func (c cell) wholes(t *testing.T, inGo rlock.Locker, getter string, members []object) map[string]contender {
	return map[string]contender{
		"Go":   goLock{rlock.NewOwner(t.Context()), inGo},
		"Java": javaLock{c.redisson.onNewThread().get(t, getter, lockArray(members))},
	}
}

func (c cell) checkWholes(t *testing.T, wholes map[string]contender) {
	c.bothWays(t, "exclusion", func(t *testing.T, first, second side) {
		holder, rival := wholes[first.language], wholes[second.language]
		acquire(t, holder)
		require.False(t, rival.try(t))
		waiting := rival.begin(0)
		require.Never(t, func() bool { return len(waiting) > 0 }, 2*fallingAsleep, fallingAsleep/10)
		release(t, holder)
		await(t, waiting)
		require.False(t, holder.try(t))
		release(t, rival)
	})
}
