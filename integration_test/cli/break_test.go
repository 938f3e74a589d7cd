//go:build unix

package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

func TestBreakStopsTheHolderAndAdmitsAWaiter(t *testing.T) {
	parallel(t)
	for _, kind := range []string{"", "--fair", "--write", "--limit 1"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t)
			holder := f.holder("--watchdog 10m job " + kind)
			id := f.show("job").Holders[0].ID
			waiter := f.script("job "+kind, "echo entered")
			f.awaitWaiters("job", 1)

			require.Contains(t, f.relock("break", "job", "--holder", id).ok(t), "freed job from")
			require.Equal(t, "entered\n", waiter.finish().ok(t))
			holder.wait().fails(t, exitLost)
		})
	}
}

func TestBreakSparesALaterHoldOfTheSameOwner(t *testing.T) {
	f := newFixture(t)
	mu := rlock.New(f.client(), "job")
	first, err := mu.Lock(t.Context())
	require.NoError(t, err)
	id := f.show("job").Holders[0].ID
	require.NoError(t, first.Release())
	second, err := mu.Lock(t.Context())
	require.NoError(t, err)

	broken := f.relock("break", "--json", "job", "--holder", id)
	broken.fails(t, exitNo, id)
	require.JSONEq(t, `{"name": "job", "freed": [], "gone": ["`+id+`"]}`, broken.stdout)
	require.NoError(t, second.Release())
}

func TestBreakFreesOneOfSeveralHolders(t *testing.T) {
	parallel(t)
	for _, kind := range []string{"--read", "--limit 2"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t)
			chosen := f.holder(kind + " job")
			id := f.show("job").Holders[0].ID
			spared := f.holder(kind + " job")

			f.relock("break", "job", "--holder", id).ok(t)
			chosen.wait().fails(t, exitLost)
			spared.finish().ok(t)
		})
	}
}

func TestBreakFreesAJavaHolderAndNotItsSuccessor(t *testing.T) {
	f := newFixture(t)
	f.javaLock("job", javaOwner, 3)
	id := f.show("job").Holders[0].ID
	f.relock("break", "job", "--holder", id).ok(t)
	require.Empty(t, f.keys())

	f.javaLock("job", javaOwner+"2", 1)
	f.relock("break", "job", "--holder", id).fails(t, exitNo)
	require.Len(t, f.show("job").Holders, 1)
}

func TestBreakInAScriptMustNameTheHolder(t *testing.T) {
	f := newFixture(t)
	f.relock("break", "job").fails(t, exitNo, "not held")

	holder := f.holder("job")
	start(t, f.command("sh", "-c", "echo y | relock break job")).finish().fails(t, exitUsage, "--holder")
	f.relock("break", "job", "--holder", "").fails(t, exitUsage, "--holder is empty")
	holder.finish().ok(t)
}

func TestBreakRefusesUserData(t *testing.T) {
	f := newFixture(t)
	names := f.plantUserData()
	for _, name := range names {
		f.relock("break", name, "--holder", "0123456789ab").fails(t, exitInvalid, name)
	}
	require.ElementsMatch(t, names, f.keys())
}
