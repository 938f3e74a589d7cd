package main

import (
	"context"
	"net/url"
	"os"
	"slices"
	"strconv"

	"github.com/relock-go/relock/rlock"
)

// heldVariable maps each lock of the enclosing runs to its owner, as a URL query.
//
// Inheriting RELOCK_OWNER for every name would be simpler and wrong: a run's parallel children
// would all be one owner, and would not exclude each other on a second lock.
const heldVariable = "RELOCK_HELD"

func inheritedOwners() url.Values {
	owners, _ := url.ParseQuery(os.Getenv(heldVariable))
	return owners
}

// enclosingHolder finds the hold of an enclosing run. A process that outlived that run is a stranger.
func enclosingHolder(ctx context.Context, s *session, name string) (rlock.Holder, bool, error) {
	owner := inheritedOwners().Get(s.prefix + name)
	if owner == "" {
		return rlock.Holder{}, false, nil
	}
	info, err := s.locks.Inspect(ctx, name)
	outer := rlock.Holder{Owner: owner}
	own := slices.DeleteFunc(info.Holders, func(h rlock.Holder) bool { return h.Owner != owner })
	for _, h := range own {
		outer.Token = max(outer.Token, h.Token) // a writer may be listed as a reader too
	}
	return outer, len(own) > 0 || info.Truncated, err
}

// environment is the command's. It carries --redis and --prefix down, so that a nested run
// does not lock on another server.
func (r *runner) environment(hold *rlock.Hold) []string {
	owners := inheritedOwners()
	owners.Set(r.prefix+r.name, hold.Owner())
	token := ""
	if hold.Token() != 0 {
		token = strconv.FormatInt(hold.Token(), 10)
	}
	env := append(os.Environ(),
		"RELOCK_NAME="+r.name, "RELOCK_OWNER="+hold.Owner(), "RELOCK_TOKEN="+token,
		heldVariable+"="+owners.Encode(), prefixVariable+"="+r.prefix)
	if r.given("redis") {
		env = append(env, addressVariable+"="+r.address)
	}
	return env
}
