package rlock

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/keys"
	"github.com/relock-go/relock/internal/owner"
	"github.com/relock-go/relock/internal/primitive"
)

const (
	maxHolders = 1000
	// maxPages ends a listing whose holders keep moving ahead of it.
	maxPages = 64
)

// inspect lists the holders a page at a time, so that no script keeps Redis long.
func inspect(ctx context.Context, lock *engine.Lock) (Info, error) {
	type identity struct {
		kind          Kind
		owner, stored string
	}
	var info Info
	listed, cursor := map[identity]bool{}, ""
	for pages := range maxPages {
		page, next, err := inspectPage(ctx, lock, cursor)
		switch {
		case err != nil:
			return Info{}, err
		case pages == 0:
			info, info.Holders = page, nil
		case page.Kind != info.Kind: // those that were left to list have gone
			return info, nil
		case page.Limit > info.Limit:
			info.Limit, info.Available = page.Limit, page.Available
		}
		for _, h := range page.Holders {
			if id := (identity{h.Kind, h.Owner, h.stored}); !listed[id] {
				listed[id], info.Holders = true, append(info.Holders, h)
			}
		}
		if cursor = next; cursor == "" || len(info.Holders) > maxHolders {
			break
		}
	}
	info.Truncated = cursor != "" || len(info.Holders) > maxHolders
	info.Holders = info.Holders[:min(len(info.Holders), maxHolders)]
	return info, nil
}

// inspectPage reads the reply that inspect.lua describes.
func inspectPage(ctx context.Context, lock *engine.Lock, cursor string) (page Info, next string, err error) {
	key := lock.Key()
	reply, err := lock.Read(ctx, engine.Request{
		Action: "inspect", Step: "inspect",
		Args: []string{keys.LockChannel(key), keys.ReadWriteChannel(key), keys.SemaphoreChannel(key), cursor},
	})
	if err != nil {
		return Info{}, "", err
	}
	n, texts := reply.Ints, reply.Texts
	page = Info{
		Name: lock.Name(), Kind: Kind(texts[0]), TTL: millis(n[0]),
		Waiters: int(n[1]), Listeners: int(n[2]), Limit: int(n[3]), Available: int(n[4]),
	}
	next = texts[1]
	for n, texts = n[5:], texts[2:]; len(n) > 0; n, texts = n[5:], texts[4:] {
		h := Holder{
			Depth: int(n[0]), Age: millis(n[1]), TTL: millis(n[2]), Token: n[3], Java: n[4] != 0,
			stored: texts[1], Owner: texts[2], Label: texts[3],
		}
		h.identify(texts[0])
		page.Holders = append(page.Holders, h)
	}
	return page, next, nil
}

var holderPrimitives = map[string]*primitive.Primitive{
	"lock": primitive.Plain, "fair": primitive.Fair, "read": primitive.Read, "write": primitive.Write,
	"semaphore": primitive.Permits, "stored": primitive.StoredPermits,
}

func (h *Holder) identify(stored string) {
	h.primitive = holderPrimitives[stored]
	h.Kind = Kind(h.primitive.Name())
	h.Host, h.PID, h.Goroutine = owner.Parse(h.Owner)
	if h.Java {
		h.ID = hex.EncodeToString([]byte(h.stored))
	} else {
		h.ID, _, _ = strings.Cut(strings.TrimPrefix(h.stored, "~"), " ")
	}
}
