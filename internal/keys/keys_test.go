package keys_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/relock-go/relock/internal/keys"
)

func TestSlotMatchesRedis(t *testing.T) {
	// The answers of CLUSTER KEYSLOT.
	for key, slot := range map[string]int{"123456789": 12739, "foo": 12182, "{foo}bar": 12182, "a{foo}{b}": 12182, "bar": 5061} {
		require.Equal(t, slot, keys.Slot(key), key)
	}
}

func TestCompanionsShareTheSlotOfEveryAcceptedKey(t *testing.T) {
	braced := rapid.StringMatching(`[ab{}]{1,6}`)
	for seed := range 2000 {
		key := braced.Example(seed)
		if !keys.KeepsSlot(key) {
			continue
		}
		for _, companion := range []string{
			keys.LockChannel(key), keys.ReadWriteChannel(key), keys.SemaphoreChannel(key), keys.LatchChannel(key, true),
			keys.Token(key), keys.FairList(key), keys.FairDeadlines(key), keys.Permits(key),
			keys.Own(keys.Holds, key), keys.Receipt(key, "~id.1"),
		} {
			require.Equal(t, keys.Slot(key), keys.Slot(companion), companion)
		}
	}
}

func TestBracesThatFormNoTagAreRefused(t *testing.T) {
	for key, keeps := range map[string]bool{"a": true, "{a}": true, "x}{a}b": true, "a{b": false, "a}b": false, "a{}b": false} {
		require.Equal(t, keeps, keys.KeepsSlot(key), key)
	}
}

func TestOwnKeysOfANameAndItsBracedFormDiffer(t *testing.T) {
	require.NotEqual(t, keys.Own(keys.Holds, "a"), keys.Own(keys.Holds, "{a}"))
}
