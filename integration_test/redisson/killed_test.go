package redisson_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

// victimVariable makes the test binary a process that takes holds and waits to be killed.
const victimVariable = "RELOCK_VICTIM"

type victimOrders struct {
	Deployment deployment
	Holds      map[string]string // name -> kind
}

func holdUntilKilled(encoded string) {
	var orders victimOrders
	if err := json.Unmarshal([]byte(encoded), &orders); err != nil {
		log.Fatal(err)
	}
	client, err := rlock.NewClient(orders.Deployment.dial())
	if err != nil {
		log.Fatal(err)
	}
	for name, title := range orders.Holds {
		k := kindNamed(title)
		if reply := <-k.inGo(rlock.NewOwner(context.Background()), client, name).begin(0); reply.err != nil {
			log.Fatal(reply.err)
		}
	}
	fmt.Println("holding")
	_, _ = io.Copy(io.Discard, os.Stdin) // ends if the test dies first
	os.Exit(1)
}

func kindNamed(title string) kind {
	return leasedConflicts[slices.IndexFunc(leasedConflicts, func(pair conflict) bool { return pair.held.name == title })].held
}

func (c cell) holdInGoAndDie(t *testing.T, holds map[string]string) {
	victim := exec.Command(got(os.Executable())(t))
	victim.Env = append(os.Environ(), victimVariable+"="+string(got(json.Marshal(victimOrders{c.deployment, holds}))(t)))
	victim.Stderr = os.Stderr
	got(victim.StdinPipe())(t)
	stdout := got(victim.StdoutPipe())(t)
	require.NoError(t, victim.Start())
	said, _ := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	require.Equal(t, "holding\n", said)
}

func (c cell) holdInJavaAndDie(t *testing.T, holds map[string]string) {
	victim := c.connect(t, startJVM(t, c.classPath))
	for name, title := range holds {
		var lease time.Duration
		if title == permits.name {
			lease = watchdog // Java's permits have no watchdog
		}
		await(t, victim.javaSide().contender(t, kindNamed(title), name).begin(lease))
	}
	victim.redisson.vm.kill()
}

func testKilledHolders(t *testing.T, c cell) {
	t.Run("Go", func(t *testing.T) { c.checkRecovery(t, c.holdInGoAndDie, c.javaSide()) })
	t.Run("Java", func(t *testing.T) { c.checkRecovery(t, c.holdInJavaAndDie, c.goSide()) })
}

func (c cell) checkRecovery(t *testing.T, holdAndDie func(*testing.T, map[string]string), survivor side) {
	t.Parallel()
	shared := c.newName()
	holds, names := map[string]string{shared: read.name}, make([]string, len(leasedConflicts))
	for i, pair := range leasedConflicts {
		names[i] = c.prepare(t, pair.held)
		holds[names[i]] = pair.held.name
	}
	reader := c.alone(t, survivor).holding(t, read, shared)
	start := time.Now()
	holdAndDie(t, holds)
	death := time.Now()

	var waiters []queued
	for i, pair := range leasedConflicts {
		waiter := survivor.contender(t, pair.wanted, names[i])
		waiters = append(waiters, queued{waiter, waiter.begin(0)})
	}
	until(t, "the first lease runs out", func() bool {
		return slices.ContainsFunc(waiters, func(waiter queued) bool { return len(waiter.grant) > 0 })
	})
	require.GreaterOrEqual(t, time.Since(start), watchdog)
	for i, pair := range leasedConflicts {
		t.Run(pair.String(), func(t *testing.T) {
			await(t, waiters[i].grant)
			release(t, waiters[i])
		})
	}

	t.Run("live-reader-keeps-no-dead-one", func(t *testing.T) {
		time.Sleep(time.Until(death.Add(pastWatchdog)))
		c.requireRefused(t, write, shared)
		release(t, reader)
		if c.version == redisson3 && survivor.language == "Java" {
			// Redisson 3 has renewed every reader's marker, so the dead one lasts a lease more.
			release(t, c.goSide().holding(t, write, shared))
		}
		require.True(t, c.goSide().canTake(t, write, shared))
	})
}
