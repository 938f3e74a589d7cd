package engine

import "github.com/relock-go/relock/lua"

// Kind is how a primitive differs from the others, as far as the engine needs to know.
type Kind struct {
	Name   string
	Script *lua.Script
	// Flags go to each of its steps.
	Flags string

	// Leased kinds grant a Hold. The others are done once Redis has said yes.
	Leased bool
	// Owned kinds are locks: their owner re-enters.
	Owned bool
	// Exclusive kinds have one owner at a time, so only a Client's first waiter need ask.
	Exclusive bool
	// Crowd kinds admit all their waiters at once. An Owned one is the read side of a lock.
	Crowd bool
	// Queued kinds give every waiter a place in Redis.
	Queued bool
	// ChannelPerWaiter kinds wake a waiter on the lock's channel plus its ticket.
	ChannelPerWaiter bool
	// HandsOff kinds grant to a local waiter in the script that releases.
	HandsOff bool
	// Yields says that hand-off would shut out waiters that have no place, so must pause for them.
	Yields bool
	// SharedTTL says that Java may cut the lock's TTL to its watchdog period.
	SharedTTL bool
	// Receipted kinds record an acquire under a key of its own.
	Receipted bool
	// MinHold says that the option applies.
	MinHold bool
}

// The two sides of a name. Only read locks use the second.
const (
	mainSide = iota
	readSide
	sides
)

func (k *Kind) side() int {
	if k.Owned && k.Crowd {
		return readSide
	}
	return mainSide
}

func flagIf(set bool, flag string) string {
	if set {
		return flag
	}
	return ""
}
