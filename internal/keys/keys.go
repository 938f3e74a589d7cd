// Package keys names the keys and channels that go with a lock's key.
// All of them share its cluster slot, if KeepsSlot says so.
package keys

import "strings"

// tagged is Redisson's rule: a key without an opening brace becomes its companions' hash tag.
func tagged(before, key, after string) string {
	if strings.Contains(key, "{") {
		return before + key + after
	}
	return before + "{" + key + "}" + after
}

// LockChannel is where a plain lock's release is announced.
// A fair lock adds a colon and the waiter.
func LockChannel(key string) string { return tagged("redisson_lock__channel:", key, "") }

// ReadWriteChannel is where a read-write lock's release is announced.
func ReadWriteChannel(key string) string { return tagged("redisson_rwlock:", key, "") }

// SemaphoreChannel is where free permits are announced.
func SemaphoreChannel(key string) string { return tagged("redisson_sc:", key, "") }

// LatchChannel is where a latch's opening is announced. Redisson always adds braces, which on
// a cluster takes a tagged name's channel out of its slot; there the name keeps its own.
func LatchChannel(key string, cluster bool) string {
	const prefix = "redisson_countdownlatch__channel__"
	if cluster {
		return tagged(prefix, key, "")
	}
	return prefix + "{" + key + "}"
}

// Token is the fencing counter.
func Token(key string) string { return tagged("redisson_lock_token:", key, "") }

// FairList is Redisson's list of a fair lock's waiters.
func FairList(key string) string { return tagged("redisson_lock_queue:", key, "") }

// FairDeadlines is Redisson's set of those waiters' deadlines.
func FairDeadlines(key string) string { return tagged("redisson_lock_timeout:", key, "") }

// Permits is Redisson's set of the permits that are out under a stored limit.
func Permits(key string) string { return tagged("", key, ":timeout") }

// The roles of Relock's own keys.
const (
	Holds     = "holds"
	Deadlines = "deadlines"
	Readers   = "readers"
	Writers   = "writers"
	Turn      = "turn"
	Places    = "places"
	Clients   = "clients"
)

// Own names one of Relock's own keys. Unlike Redisson's, those of "a" and "{a}" differ.
func Own(role, key string) string {
	if strings.Contains(key, "{") {
		return "relock:" + role + "=" + key
	}
	return "relock:" + role + ":{" + key + "}"
}

// Receipt names the record that makes the call with this id safe to repeat.
func Receipt(key, id string) string { return Own("receipt", key) + ":" + id }
