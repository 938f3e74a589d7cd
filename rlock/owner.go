package rlock

import (
	"context"

	"github.com/relock-go/relock/internal/owner"
)

// WithOwner makes id the owner of the calls under the returned context, in place of the calling
// goroutine. Every goroutine and process that presents the id is one owner, so they do not
// exclude each other. It has 1 to 512 bytes, is not "mode", and neither starts with "~" nor
// ends in ":write".
func WithOwner(ctx context.Context, id string) context.Context { return owner.With(ctx, id) }

// NewOwner is [WithOwner] with an id that nobody else has. Take a hold under it when the hold is
// meant for a worker, or the dispatcher's next Lock would be a re-entry.
func NewOwner(ctx context.Context) context.Context { return owner.With(ctx, owner.Fresh()) }
