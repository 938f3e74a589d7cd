package main

import (
	"context"
	"errors"
	"sync"

	"github.com/relock-go/relock/rlock"
)

var errStale = errors.New("a later holder has used the document")

// document stands for your database, which must compare the token and act in one step.
type document struct {
	mu    sync.Mutex
	token int64
	text  string
}

// apply is UPDATE documents SET token = $1, text = ... WHERE token <= $1 RETURNING text.
func (d *document) apply(token int64, change func(text *string)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if token < d.token {
		return errStale
	}
	d.token = token
	change(&d.text)
	return nil
}

func edit(ctx context.Context, c *rlock.Client, d *document, revise func(string) string) error {
	return rlock.New(c, "document", rlock.Fenced()).Do(ctx, func(ctx context.Context) error {
		token := rlock.HoldFrom(ctx).Token()
		// The read presents the token too, so that no earlier holder can write after it.
		var draft string
		if err := d.apply(token, func(text *string) { draft = *text }); err != nil {
			return err
		}
		draft = revise(draft)
		return d.apply(token, func(text *string) { *text = draft })
	})
}
