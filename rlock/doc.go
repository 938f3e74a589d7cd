// Package rlock is a reentrant lock on Redis, in Redisson's format, and the parts that all
// of Relock's primitives share: the [Client], the [Hold], the options and the errors.
//
// The usual way to hold a lock is [Mutex.Do]. Its context ends if the lock is lost, and it
// releases however the function ends:
//
//	err := rlock.New(c, "order:42").Do(ctx, func(ctx context.Context) error {
//		return charge(ctx)
//	})
//
// No lock can stop a holder whose process is paused for longer than its lease.
// Where that matters, use [Fenced] and have the guarded resource check the token.
package rlock
