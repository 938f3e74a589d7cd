package redisson_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

func testReadWrite(t *testing.T, c cell) {
	c.bothWays(t, "reader-survives-the-other-leaving", c.readerSurvivesTheOtherLeaving)

	c.bothWays(t, "one-release-admits-all-readers", func(t *testing.T, first, second side) {
		c.requireWokenByMessage(t, func() blockage {
			name := c.newName()
			writer := first.blocking(t, write, name)
			readers := []contender{second.contender(t, read, name), second.contender(t, read, name), second.contender(t, read, name)}
			return blockage{
				name: name,
				wait: func() <-chan answer {
					a, b, c := readers[0].begin(0), readers[1].begin(0), readers[2].begin(0)
					return inBackground(func() error { return errors.Join((<-a).err, (<-b).err, (<-c).err) })
				},
				unblock: func() { release(t, writer) },
				cleanUp: func() {
					for _, reader := range readers {
						release(t, reader)
					}
				},
			}
		})
	})

	c.bothWays(t, "downgrade", func(t *testing.T, first, second side) {
		name := c.newName()
		writer, reader := c.writerAndReader(t, first, name)
		require.False(t, second.canTake(t, read, name))
		release(t, writer)
		require.True(t, second.canTake(t, read, name))
		c.requireRefused(t, write, name)
		release(t, reader)
		require.True(t, second.canTake(t, write, name))
	})

	// Java's downgrade publishes nothing, so the other direction relies on Go's timer.
	t.Run("Go-downgrade-wakes-Java", func(t *testing.T) {
		c.requireWokenByMessage(t, func() blockage { return c.blockedUntilDowngrade(t, c.goSide(), c.javaSide()) })
	})
	t.Run("Go-notices-Java-downgrade", func(t *testing.T) {
		c.play(t, c.blockedUntilDowngrade(t, c.javaSide(), c.goSide()))
	})
}

func (c cell) readerSurvivesTheOtherLeaving(t *testing.T, first, second side) {
	name := c.newName()
	leaver, stayer := first.blocking(t, read, name), second.blocking(t, read, name)
	await(t, stayer.begin(longLease))
	release(t, leaver)
	for range 2 {
		c.requireRefused(t, write, name)
		require.True(t, first.canTake(t, read, name))
		release(t, stayer)
	}
	require.True(t, first.canTake(t, write, name))
}

// writerAndReader returns both sides of a lock, held by one owner.
func (c cell) writerAndReader(t *testing.T, s side, name string) (writer, reader contender) {
	if s.language == "Go" {
		ctx := rlock.NewOwner(t.Context())
		writer, reader = write.inGo(ctx, c.client, name), read.inGo(ctx, c.client, name)
	} else {
		both := c.redisson.onNewThread().get(t, write.getter, text(name))
		writer, reader = javaLock{both.get(t, write.half)}, javaLock{both.get(t, read.half)}
	}
	await(t, writer.begin(longLease))
	await(t, reader.begin(longLease))
	return writer, reader
}

func (c cell) blockedUntilDowngrade(t *testing.T, first, second side) blockage {
	name := c.newName()
	writer, reader := c.writerAndReader(t, first, name)
	waiter := second.contender(t, read, name)
	return blockage{
		name:    name,
		wait:    func() <-chan answer { return waiter.begin(0) },
		unblock: func() { release(t, writer) },
		cleanUp: func() {
			release(t, reader)
			release(t, waiter)
		},
	}
}
