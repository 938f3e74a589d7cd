package primitives_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

func TestInspectListsAThousandHoldersAndSaysIfThereAreMore(t *testing.T) {
	const listed = 1000
	t.Parallel()
	for kind, enter := range map[string]entrance{"readers": readLock, "permits": onePermitOfMany} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			c := w.quietClients(1)[0]
			owners := map[string]bool{}
			for _, hold := range w.holders(listed, c, enter) {
				owners[hold.Owner()] = true
			}

			info := w.inspect()
			require.False(t, info.Truncated)
			require.Equal(t, owners, ownersOf(info))
			require.Len(t, info.Holders, listed)

			w.take(enter(c))
			info = w.inspect()
			require.True(t, info.Truncated)
			require.Len(t, ownersOf(info), listed)
		})
	}
}

func ownersOf(info rlock.Info) map[string]bool {
	owners := map[string]bool{}
	for _, holder := range info.Holders {
		owners[holder.Owner] = true
	}
	return owners
}
